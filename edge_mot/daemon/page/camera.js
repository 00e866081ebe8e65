// One camera's card: its picture and shapes, its figures, and the way into its editor.
import { explain, get, post, sleep } from "./api.js";
import { setChildren, setText, when } from "./dom.js";
import { Editor } from "./editor.js";
import { showAllTime, showLatency, showToday } from "./figures.js";
import { Picture } from "./picture.js";

export class CameraCard {
  constructor(template) {
    this.element = template.content.firstElementChild.cloneNode(true);
    this.$ = (selector) => this.element.querySelector(selector);
    this.picture = new Picture(this.$(".picture"), () => this.editor.draw());
    this.editor = new Editor(this.element, this.picture);
    this.$(".accept").onclick = () => this.accept();
    this.play();
  }

  show(site, camera, status, totals) {
    Object.assign(this, { site, camera, totals, isLive: status?.connected });
    setText(this.$("h2"), camera.name);
    this.$(".view").hidden = !site.may_edit;
    this.editor.follow(camera, site.may_edit);
    const since = status?.problem_since && ` since ${when(status.problem_since, site.now)}`;
    const problem = status ? status.problem : "starting";
    this.showProblem(status ? status.reason : "starting", problem && `Not tracked${since ?? ""}: ${problem}.`);
    const raised = Object.entries(totals?.alerts ?? {}).filter(([, figures]) => figures.raised);
    setChildren(
      this.$(".alerts"),
      raised.map(([name]) => `Alert: ${name}`),
      "div",
      setText,
    );
    showAllTime(this.$(".all-time"), camera.measures, totals);
    showLatency(this.$(".latency"), this.$(".timing"), camera.latencies, status);
    this.showToday(this.today);
  }

  // `rows` are missing if they could not be read.
  showToday(rows) {
    this.today = rows;
    const tracked = Math.max(0, ...(rows ?? []).map((row) => row.tracked));
    const share = tracked < 0.995 ? `, ${(100 * tracked).toFixed(tracked < 0.1 ? 1 : 0)}% tracked` : "";
    setText(
      this.$(".today-title"),
      this.camera.measures.length ? `Today${rows ? share : ": unknown"}` : "Nothing is counted yet",
    );
    showToday(this.$(".today"), this.camera.measures, rows ?? [], this.totals);
  }

  showSilence(text) {
    this.isLive = false;
    this.showProblem("no answer", text);
  }

  showProblem(word, text) {
    setText(this.$(".badge"), word ?? "tracking");
    setText(this.$(".stale-since"), text ?? "");
    this.$(".badge").classList.toggle("good", !word);
    this.element.classList.toggle("stale", Boolean(word));
    // All these are judged by what the camera has shown before.
    this.$(".new-view").hidden = !(this.site?.may_edit && ["moved", "hazy", "blurred", "covered"].includes(word));
    this.element.classList.toggle("moved", word === "moved");
  }

  async accept() {
    const say = (text) => setText(this.$(".new-view .mistake"), text);
    say("");
    await post("api/accept", { camera: this.camera.name }).catch((error) => say(`Not accepted: ${explain(error)}.`));
  }

  remove() {
    this.isRemoved = true;
    this.element.remove();
  }

  // A picture is asked for only when the last has arrived, and only while it can be seen. Small ones come less often.
  async play() {
    while (!this.isRemoved) {
      const { top, bottom, width } = this.picture.canvas.getBoundingClientRect();
      const isOneOfMany = this.element.parentElement?.children.length > 4 && !this.editor.draft;
      const pause = sleep(this.isLive === false ? 2000 : isOneOfMany ? 500 : 100);
      if (!document.hidden && width && bottom > 0 && top < innerHeight) {
        try {
          // Also of a camera that is down, whose last picture may have to be blurred or masked by now.
          const frame = await get("api/frame", { camera: this.camera.name });
          await (frame ? this.picture.show(frame, this.camera.anchor) : this.picture.clear());
        } catch {
          await sleep(1000); // The page's own poll reports it.
        }
      }
      await pause;
    }
  }
}
