// What the cards of a camera and of an area share: the shapes and their editor, the figures, and why they are stale.
import { sleep } from "./api.js";
import { setText, when } from "./dom.js";
import { Editor } from "./editor.js";
import { showAlerts, showAllTime, showToday } from "./figures.js";

// A subclass has a surface on which the shapes lie, and a `refreshSurface()` that asks the daemon what is on it.
export class PlaceCard {
  constructor(kind, Surface) {
    this.element = document.getElementById("place").content.firstElementChild.cloneNode(true);
    this.element.className = `place ${kind}`;
    for (const part of this.element.querySelectorAll(`[data-for]:not([data-for="${kind}"])`)) part.remove();
    this.$ = (selector) => this.element.querySelector(selector);
    this.surface = new Surface(this.$("canvas"), () => this.editor.draw());
    this.editor = new Editor(this.element, kind, this.surface);
    this.play();
  }

  show(site, place, status, totals) {
    Object.assign(this, { site, place, totals });
    setText(this.$("h2"), place.name);
    this.editor.follow(site, place);
    const since = status?.problem_since ? ` since ${when(status.problem_since, site.now)}` : "";
    const problem = status ? status.problem : "starting";
    this.showProblem(status ? status.reason : "starting", problem && `Not tracked${since}: ${problem}.`);
    showAlerts(this.$(".alerts"), totals);
    showAllTime(this.$(".all-time"), place.measures, totals);
    this.showToday(this.today);
  }

  // `rows` are undefined until they have been read, and null if they could not be.
  showToday(rows, measures = this.place.measures) {
    this.today = rows;
    const tracked = Math.max(0, ...(rows ?? []).map((row) => row.tracked));
    const share = tracked < 0.995 ? `, ${(100 * tracked).toFixed(tracked < 0.1 ? 1 : 0)}% tracked` : "";
    const title = this.place.measures.length
      ? `Today${rows ? share : rows === null ? ": unknown" : ""}`
      : "It has no line or zone";
    setText(this.$(".today-title"), title);
    showToday(this.$(".today"), measures, rows ?? [], this.totals);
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
  }

  remove() {
    this.isRemoved = true;
    this.element.remove();
  }

  // The next is asked for only when the last has arrived, and only while it can be seen. Small ones come less often.
  async play() {
    while (!this.isRemoved) {
      const { top, bottom, width } = this.surface.canvas.getBoundingClientRect();
      const isOneOfMany = this.element.parentElement?.children.length > 4 && !this.editor.draft;
      const pause = sleep(this.isLive === false ? 2000 : isOneOfMany ? 500 : 100);
      const isSeen = !document.hidden && width && bottom > 0 && top < innerHeight;
      if (isSeen && this.site.may_edit) await this.refreshSurface().catch(() => sleep(1000)); // The page's poll reports it.
      await pause;
    }
  }
}
