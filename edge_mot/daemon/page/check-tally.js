// A person's taps on a recording. They are kept in the tab until they are sent, so a reload loses none.
import { post } from "./api.js";
import { setText } from "./dom.js";

const $ = (id) => document.getElementById(id);
const PARTS = { bottom: "foot", centre: "middle", top: "top" };
const MOST_CLASSES_NAMED = 8;

export function classesText({ classes }) {
  if (!classes.length) return "object";
  const more = classes.length - MOST_CLASSES_NAMED;
  return classes.slice(0, MOST_CLASSES_NAMED).join(", ") + (more > 0 ? ` and ${more} more classes` : "");
}

export class Tally {
  constructor(player) {
    this.player = player;
    const keys = {
      i: ($("in").onclick = () => this.tap("in")),
      o: ($("out").onclick = () => this.tap("out")),
      z: ($("undo").onclick = () => this.undo()),
      " ": () => player.toggle(),
      arrowleft: () => player.skip(-3),
      arrowright: () => player.skip(3),
      "-": () => player.changeSpeed(-1),
      "+": () => player.changeSpeed(1),
      "=": () => player.changeSpeed(1),
    };
    // Space would also press whichever button was last used, which some browsers do as the key comes up.
    onkeydown = onkeyup = (event) => {
      const key = event.key.toLowerCase();
      if ($("tally").hidden || !Object.hasOwn(keys, key) || event.altKey) return;
      if ((event.ctrlKey || event.metaKey) && key !== "z") return;
      event.preventDefault();
      if (event.type === "keydown" && (!event.repeat || key.startsWith("arrow"))) keys[key]();
    };
    player.video.addEventListener("timeupdate", () => $("tally").hidden || this.keep());
  }

  open(check, line) {
    this.address = { id: check.id, line: line.name };
    this.key = JSON.stringify(["tally", check.id, check.started, line.name]);
    const saved = Object.hasOwn(check.tallies, line.name) ? check.tallies[line.name] : { taps: [], watched: 0 };
    ({ taps: this.taps, watched: this.watched } = JSON.parse(sessionStorage.getItem(this.key)) ?? saved);
    $("position").max = check.seconds;
    setText(
      $("instructions"),
      `Tap as each one's ${PARTS[line.anchor]} crosses the line. In is the way of its arrow. ` +
        `It counts: ${classesText(line)}. The result covers as far as you have played.`,
    );
    this.draw();
  }

  tap(direction) {
    if (!this.player.isReady) return;
    this.taps.push({ time: this.player.time, direction });
    this.keep();
    this.draw();
  }

  undo() {
    this.taps.pop();
    this.keep();
    this.draw();
  }

  keep() {
    if (this.player.isReady) this.watched = Math.max(this.watched, this.player.time);
    sessionStorage.setItem(this.key, JSON.stringify({ taps: this.taps, watched: this.watched }));
    $("finish").disabled = !this.watched;
  }

  draw() {
    for (const way of ["in", "out"])
      setText($(way).querySelector("b"), this.taps.filter((tap) => tap.direction === way).length);
    $("undo").disabled = !this.taps.length;
    $("finish").disabled = !this.watched;
    this.player.showTicks(this.taps);
  }

  async save() {
    await post("api/checks/tally", { ...this.address, taps: this.taps, watched: this.watched });
    sessionStorage.removeItem(this.key);
  }
}
