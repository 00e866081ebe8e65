// The chart of one line, zone, movement, alert or headcount, by interval.
import { explain, get, request } from "./api.js";
import { Chart } from "./chart.js";
import { Choices, dateFields } from "./choices.js";
import { element, setText } from "./dom.js";
import { VISITORS } from "./draft.js";
import { totalsOf } from "./figures.js";

const MOST_BARS = 1500,
  REFRESH_MS = 15000;
const A_DAY = { "5m": 288, "15m": 96, hour: 24, day: 1, week: 1 / 7, month: 1 / 28 };
const INTERVAL_NAMES = { "5m": "5 minutes", "15m": "15 minutes" };
const speeds = (way) => ({ [`mean_speed${way}_kmh`]: "mean km/h", [`p85_speed${way}_kmh`]: "85th percentile" });
// For each kind, what can be shown: one or two keys of the rows, with their names.
const FIGURES = {
  line: {
    Crossings: { in: "in", out: "out" },
    Speed: speeds(""),
    "Speed in": speeds("_in"),
    "Speed out": speeds("_out"),
  },
  zone: {
    Visits: { in: "entries", out: "exits" },
    "Peak occupancy": { peak: "peak" },
    Dwell: { median_dwell: "median, s", p90_dwell: "90th percentile" },
    Speed: speeds(""),
  },
  movement: { Count: { in: "count" }, "Travel time": { median_dwell: "median, s", p90_dwell: "90th percentile" } },
  unfinished: { Count: { in: "not seen to leave" } },
  alert: { Count: { in: "raised" } },
  headcount: {
    "Most inside": { peak: "peak" },
    "In and out": { in: "in", out: "out" },
    "Left at the reset": { left: "left" },
  },
  visitors: {
    Visitors: { in: "visitors" },
    Stay: { median_dwell: "median, s", p90_dwell: "90th percentile" },
    "Most in view": { peak: "peak" },
  },
};

export class History {
  constructor(section) {
    Object.assign(this, { section, summary: section.querySelector(".summary"), loadedAt: 0 });
    this.chart = new Chart(section.querySelector(".chart"));
    section.querySelector("label:has([name=every])").before(...dateFields("Range"));
    this.choices = new Choices(section.querySelector("form"), "history", ({ name, value }) => {
      if (name === "range" && value) this.choices.chosen.every = parseInt(value) < 7 ? "hour" : "day";
      this.show(this.site, this.totals);
    });
    section.querySelector(".csv").onclick = () => this.download().catch((error) => this.fail(explain(error)));
  }

  show(site, totals) {
    Object.assign(this, { site, totals });
    setText(this.section.querySelector("#zone"), `in ${site.timezone}`);
    const view = (this.view = this.offerChoices()),
      wanted = JSON.stringify(view);
    this.section.hidden = !view;
    if (!view || (wanted === this.wanted && Date.now() - this.loadedAt < REFRESH_MS)) return;
    Object.assign(this, { wanted, loadedAt: Date.now() });
    get("api/history", view.query).then(
      (rows) => wanted === this.wanted && this.draw(rows, view),
      (error) => wanted === this.wanted && this.fail(explain(error).replace("since", "From")),
    );
  }

  showSilence() {
    this.section.classList.add("stale");
    this.loadedAt = 0;
  }

  // Returns what is chosen, unless nothing has ever been counted.
  offerChoices() {
    const { choices, site } = this,
      plain = (names) => names.map((name) => [name, name]);
    const places = [
      ...[...site.headcounts, ...site.areas, ...site.cameras].filter((one) => one.measures.length + one.former.length),
      ...site.former.map((place) => ({ ...place, former: [], note: " (removed)" })),
    ];
    if (!places.length) return null;
    const camera = choices.offer(
      "camera",
      places.map(({ name, note = "" }) => [name, name + note]),
    );
    const place = places.find(({ name }) => name === camera),
      isArea = site.areas.includes(place);
    const kindOf = ({ kind, name }) => (isArea && kind === VISITORS.kind && name === VISITORS.name ? "visitors" : kind);
    const measures = new Map([...place.measures, ...place.former].map((one) => [`${one.kind} ${one.name}`, one]));
    const titleOf = (key, one) =>
      (kindOf(one) === "visitors" ? one.name : key) + (place.former.includes(one) ? " (removed)" : "");
    const titles = [...measures].map(([key, one]) => [key, titleOf(key, one)]);
    const measure = measures.get(choices.offer("measure", titles, isArea ? `zone ${VISITORS.name}` : undefined));
    const figures = totalsOf(this.totals.get(camera), measure),
      classes = measure.classes ?? Object.keys(figures?.by_class ?? {});
    const className = choices.offer("class", [["", "all"], ...plain(classes)]);
    const hasSpeed = !figures || "mean_speed_kmh" in figures,
      offered = FIGURES[kindOf(measure)];
    const figure = choices.offer(
      "figure",
      plain(Object.keys(offered).filter((name) => hasSpeed || !name.startsWith("Speed"))),
    );
    const { since, last, until, days, isWhole } = choices.dates(site.now);
    // The interval that was chosen gives way to a long range, and comes back with a short one.
    const steps = Object.keys(A_DAY).filter((step) => days * A_DAY[step] <= MOST_BARS || step === "month");
    const every = choices.offer(
      "every",
      steps.map((step) => [step, INTERVAL_NAMES[step] ?? step]),
      steps.includes("hour") ? "hour" : steps[0],
    );
    const query = {
      camera,
      kind: measure.kind,
      name: measure.name,
      ...(className && { class: className }),
      every,
      since,
      until,
    };
    return { query, series: offered[figure], last, isWhole };
  }

  draw(rows, { query, series, isWhole }) {
    this.section.classList.remove("stale");
    const seconds = (row) => Date.parse(row.end) - Date.parse(row.start),
      sum = (of) => rows.reduce((total, row) => total + of(row), 0);
    if (!sum(seconds)) return this.fail("The day has only just begun, so there is nothing to show yet.");
    const tracked = (100 * sum((row) => row.tracked * seconds(row))) / sum(seconds);
    const known = (key) => rows.map((row) => row[key]).filter((value) => value != null);
    const total = (key) => (known(key).length ? sum((row) => row[key] ?? 0) : "unknown");
    const said = ["in", "out"].filter((key) => key in series).map((key) => `${series[key]} ${total(key)}`);
    if (series.peak) said.push(`peak ${known("peak").length ? Math.max(...known("peak")) : "unknown"}`);
    if (series.peak && query.class && rows.some((row) => row.tracked && row.peak == null))
      said.push("for some of this time, a peak was kept only for all classes together");
    const way = Object.keys(series)[0].match(/^mean_speed(.*)_kmh$/)?.[1];
    if (way !== undefined) {
      const ways = way ? [way.slice(1)] : query.kind === "line" ? ["in", "out"] : ["in"];
      const counted = sum((row) => ways.reduce((all, key) => all + (row[key] ?? 0), 0));
      said.push(`${sum((row) => row[`speeds_measured${way}`] ?? 0)} of ${counted} measured`);
    }
    said.push(`${tracked.toFixed(1)}% of the time was tracked`);
    setText(this.summary, (isWhole ? "" : `A date is missing, so this is ${query.since} alone: `) + said.join("; "));
    this.chart.draw(rows, series, A_DAY[query.every] > 1);
  }

  fail(text) {
    setText(this.summary, text);
    this.chart.clear();
  }

  async download() {
    const { query, last } = this.view,
      response = await request("api/history", { ...query, format: "csv" });
    const days = last === query.since ? last : `${query.since} to ${last}`,
      name = [query.camera, query.kind, query.name, query.class, days, query.every].filter(Boolean).join(" ");
    const href = URL.createObjectURL(new Blob(["\ufeff", await response.blob()])); // The mark tells Excel that it is UTF-8.
    element("a", { href, download: `${name}.csv` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
  }
}
