// One camera's card, which adds its picture, its latency, and a way to accept a new view.
import { explain, get, post } from "./api.js";
import { PlaceCard } from "./card.js";
import { setText } from "./dom.js";
import { showLatency } from "./figures.js";
import { Picture } from "./picture.js";

export class CameraCard extends PlaceCard {
  constructor() {
    super("camera", Picture);
    this.$(".accept").onclick = () => this.accept();
  }

  show(site, camera, status, totals) {
    this.isLive = status?.connected;
    this.$(".view").hidden = !site.may_edit;
    super.show(site, camera, status, totals);
    showLatency(this.$(".latency"), this.$(".timing"), camera.latencies, status);
  }

  showProblem(word, text) {
    super.showProblem(word, text);
    // All these are judged by what the camera has shown before.
    this.$(".new-view").hidden = !(this.site?.may_edit && ["moved", "hazy", "blurred", "covered"].includes(word));
    this.element.classList.toggle("moved", word === "moved");
  }

  async accept() {
    const say = (text) => setText(this.$(".new-view .mistake"), text);
    say("");
    await post("api/accept", { camera: this.place.name }).catch((error) => say(`Not accepted: ${explain(error)}.`));
  }

  // Also of a camera that is down, whose last picture may have to be blurred or masked by now.
  async refreshSurface() {
    const frame = await get("api/frame", { camera: this.place.name });
    await (frame ? this.surface.show(frame, this.place.anchor) : this.surface.clear());
  }
}
