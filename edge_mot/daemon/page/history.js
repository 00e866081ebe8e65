// The chart of one line, zone, movement or alert, by interval.
import { explain, get, request } from "./api.js";
import { Chart } from "./chart.js";
import { element, setOptions, setText } from "./dom.js";
import { totalsOf } from "./figures.js";

const MOST_BARS = 1500,
  REFRESH_MS = 15000,
  DAY_MS = 86400000;
const A_DAY = { "5m": 288, "15m": 96, hour: 24, day: 1, week: 1 / 7, month: 1 / 28 };
const speeds = (way) => ({ [`mean_speed${way}_kmh`]: "mean km/h", [`p85_speed${way}_kmh`]: "85th percentile" });
// For each kind, what can be shown: one or two keys of the rows, with their names.
const FIGURES = {
  line: { Crossings: { in: "in", out: "out" }, Speed: speeds(""), "Speed in": speeds("_in"), "Speed out": speeds("_out") },
  zone: {
    Visits: { in: "entries", out: "exits" },
    "Peak occupancy": { peak: "peak" },
    Dwell: { median_dwell: "median, s", p90_dwell: "90th percentile" },
    Speed: speeds(""),
  },
  movement: { Count: { in: "count" }, "Travel time": { median_dwell: "median, s", p90_dwell: "90th percentile" } },
  unfinished: { Count: { in: "not seen to leave" } },
  alert: { Count: { in: "raised" } },
};

const daysAfter = (date, days) => new Date(Date.parse(date) + days * DAY_MS).toISOString().slice(0, 10);

export class History {
  constructor(section) {
    Object.assign(this, { section, fields: section.querySelector("form").elements, loadedAt: 0 });
    this.summary = section.querySelector(".summary");
    this.chart = new Chart(section.querySelector(".chart"));
    section.querySelector("form").onchange = ({ target }) => {
      if (target.type === "date") this.fields.range.value = "";
      if (target.name === "range" && target.value)
        this.fields.every.value = parseInt(target.value) < 7 ? "hour" : "day";
      this.show(this.site, this.totals);
    };
    section.querySelector(".csv").onclick = () => this.download().catch((error) => this.fail(explain(error)));
  }

  show(site, totals) {
    Object.assign(this, { site, totals });
    setText(this.section.querySelector("#zone"), `in ${site.timezone}`);
    const query = this.offerChoices(),
      wanted = JSON.stringify([query, this.fields.figure.value]);
    this.section.hidden = !this.fields.measure.value;
    if (!query && this.fields.measure.value) this.fail("Give both dates.");
    if (!query) this.wanted = null;
    if (!query || (wanted === this.wanted && Date.now() - this.loadedAt < REFRESH_MS)) return;
    Object.assign(this, { query, wanted, loadedAt: Date.now() });
    const series = FIGURES[query.kind][this.fields.figure.value];
    get("api/history", query).then(
      (rows) => wanted === this.wanted && this.draw(rows, series, query),
      (error) => wanted === this.wanted && this.fail(explain(error).replace("since", "From")),
    );
  }

  showSilence() {
    this.section.classList.add("stale");
    this.loadedAt = 0;
  }

  // Returns the query that they make, if they are whole.
  offerChoices() {
    const { fields, site } = this,
      cameras = site.cameras.filter((camera) => camera.measures.length + camera.former.length);
    setOptions(
      fields.camera,
      cameras.map(({ name }) => [name, name]),
    );
    const camera = cameras.find(({ name }) => name === fields.camera.value);
    const choice =
      (note) =>
      ({ kind, name }) => [JSON.stringify({ kind, name }), `${kind} ${name}${note}`];
    setOptions(
      fields.measure,
      camera ? [...camera.measures.map(choice("")), ...camera.former.map(choice(" (removed)"))] : [],
    );
    if (!camera) return null;
    const measure = JSON.parse(fields.measure.value),
      figures = totalsOf(this.totals.get(camera.name), measure);
    setOptions(fields.class, [["", "all"], ...Object.keys(figures?.by_class ?? {}).map((name) => [name, name])]);
    const hasSpeed = !figures || "mean_speed_kmh" in figures;
    setOptions(
      fields.figure,
      Object.keys(FIGURES[measure.kind])
        .filter((name) => hasSpeed || !name.startsWith("Speed"))
        .map((name) => [name, name]),
    );
    if (fields.range.value) {
      const dates = fields.range.value.split(",").map((back) => daysAfter(site.now.slice(0, 10), -back));
      [fields.first, fields.last].forEach((field, end) => field.value !== dates[end] && (field.value = dates[end]));
    }
    if (!fields.first.value || !fields.last.value) return null;
    const [since, last] = [fields.first.value, fields.last.value].sort(),
      days = (Date.parse(last) - Date.parse(since)) / DAY_MS + 1;
    for (const option of fields.every.options)
      option.disabled = days * A_DAY[option.value] > MOST_BARS && option.value !== "month";
    if (fields.every.selectedOptions[0].disabled)
      fields.every.value = [...fields.every.options].find((option) => !option.disabled).value;
    const query = { camera: camera.name, ...measure, every: fields.every.value, since, until: daysAfter(last, 1) };
    return fields.class.value ? { ...query, class: fields.class.value } : query;
  }

  draw(rows, series, { every, kind }) {
    this.section.classList.remove("stale");
    const seconds = (row) => Date.parse(row.end) - Date.parse(row.start),
      sum = (of) => rows.reduce((total, row) => total + of(row), 0);
    const tracked = (100 * sum((row) => row.tracked * seconds(row))) / sum(seconds);
    const total = (key) => (rows.some((row) => row[key] != null) ? sum((row) => row[key] ?? 0) : "unknown");
    const counts = ["in", "out"]
      .filter((key) => key in series)
      .map((key) => `${series[key]} ${total(key)}`);
    const way = Object.keys(series)[0].match(/^mean_speed(.*)_kmh$/)?.[1];
    if (way !== undefined) {
      const ways = way ? [way.slice(1)] : kind === "line" ? ["in", "out"] : ["in"];
      const counted = sum((row) => ways.reduce((all, key) => all + (row[key] ?? 0), 0));
      counts.push(`${sum((row) => row[`speeds_measured${way}`] ?? 0)} of ${counted} measured`);
    }
    setText(this.summary, [...counts, `${tracked.toFixed(1)}% of the time was tracked`].join("; "));
    this.chart.draw(rows, series, A_DAY[every] > 1);
  }

  fail(text) {
    setText(this.summary, text);
    this.chart.clear();
  }

  async download() {
    const { name, since, every } = this.query,
      response = await request("api/history", { ...this.query, format: "csv" });
    const href = URL.createObjectURL(new Blob(["\ufeff", await response.blob()])); // The mark tells Excel that it is UTF-8.
    element("a", { href, download: `${name} ${since} ${every}.csv` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
  }
}
