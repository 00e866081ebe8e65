// One headcount's card: how many are inside or why that is unknown, a way to correct it, and what past resets left.
import { explain, post } from "./api.js";
import { setText, when } from "./dom.js";
import { showAlerts, showTables, showTiles } from "./figures.js";

export class HeadcountCard {
  constructor() {
    this.element = document.getElementById("headcount").content.firstElementChild.cloneNode(true);
    this.$ = (selector) => this.element.querySelector(selector);
    this.$(".correction").onsubmit = (event) => {
      event.preventDefault();
      this.correct(this.$(".correction input"));
    };
  }

  show(site, place, _status, totals) {
    Object.assign(this, { site, place });
    setText(this.$("h2"), place.name);
    this.$(".correction").hidden = !site.may_edit;
    showAlerts(this.$(".alerts"), totals);
    this.showCount(totals?.headcount ?? { value: null, problem: "starting", resets: [] });
    this.showToday(this.today);
  }

  showCount({ value, problem, problem_since, resets }) {
    const since = problem_since ? ` since ${when(problem_since, this.site.now)}` : "";
    this.element.classList.remove("stale");
    setText(this.$(".inside"), value ?? "Unknown");
    this.$(".inside").classList.toggle("unknown", value === null);
    setText(this.$(".stale-since"), problem ? `Unknown${since}: ${problem.replace(/\.$/, "")}.` : "");
    const leftOf = ({ left }) => left ?? "unknown",
      last = resets.length ? `; the last left ${leftOf(resets[0])}` : "";
    setText(this.$("summary"), `Reset to 0 at ${this.place.reset.slice(0, 5)}${last}`);
    const rows = resets.map((reset) => ({ cells: [reset.time.slice(0, 16).replace("T", " "), leftOf(reset)] }));
    showTables(this.$(".resets"), rows.length ? [[{ cells: ["Reset", "Left"] }, ...rows]] : []);
  }

  showToday(rows) {
    this.today = rows;
    const today = rows?.find(({ kind }) => kind === "headcount");
    showTiles(this.$(".tiles"), [
      ["In today", today?.in],
      ["Out today", today?.out],
      ["Peak", today?.peak],
    ]);
  }

  showSilence(text) {
    this.element.classList.add("stale");
    setText(this.$(".stale-since"), text ?? "");
  }

  async correct(input) {
    setText(this.$(".mistake"), "");
    try {
      this.showCount(await post("api/headcount", { headcount: this.place.name, value: input.valueAsNumber }));
      input.value = "";
    } catch (error) {
      setText(this.$(".mistake"), `Not corrected: ${explain(error)}.`);
    }
  }

  remove() {
    this.element.remove();
  }
}
