// The tables and figures of a card, and a camera's latency.
import { element, setChildren, setText, speedText } from "./dom.js";

// For each kind: its title, its key in the totals, and its columns, each with its key in the history and then in the totals.
const KINDS = {
  line: ["Line", "lines", { In: "in", Out: "out" }],
  zone: ["Zone", "zones", { Entries: "in entries", Exits: "out exits", "Dwell, s": "mean_dwell", Peak: "peak" }],
  movement: ["Movement", "movements", { Count: "in count", "Travel, s": "mean_dwell mean_travel" }],
  unfinished: ["Not seen to leave, from", "unfinished", { Count: "in count" }],
  alert: ["Alert", "alerts", { Raised: "in count" }],
};

export const totalsOf = (totals, { kind, name }) => new Map(Object.entries(totals?.[KINDS[kind]?.[1]] ?? {})).get(name);

export function showToday(parent, measures, rows, totals) {
  const own = (measure) => rows.find(({ kind, name }) => kind === measure.kind && name === measure.name);
  // One that was drawn today has less of the day than the camera has.
  const most = Math.max(...rows.map((row) => row.tracked));
  const title = (measure, share = own(measure)?.tracked) =>
    share < most - 0.005 ? `${measure.name} (${(100 * share).toFixed(0)}% tracked)` : measure.name;
  const now = measures
    .filter(({ kind }) => kind === "zone")
    .map((zone) => {
      const figures = totalsOf(totals, zone);
      return { cells: [zone.name, figures?.occupancy ?? "unknown", figures?.longest_wait ?? ""] };
    });
  const inside = now.length ? [[{ cells: ["Now", "Inside", "Longest wait, s"] }, ...now]] : [];
  const counts = tables(measures, 0, (measure) => [[title(measure), own(measure)]]);
  showTables(parent, [...counts, ...speeds(measures, own), ...inside]);
}

export function showAlerts(parent, totals) {
  const raised = Object.entries(totals?.alerts ?? {}).filter(([, figures]) => figures.raised);
  setChildren(parent, raised, "div", (row, [name]) => setText(row, `Alert: ${name}`));
}

// `figures` are pairs of a caption and its value.
export function showTiles(parent, figures) {
  setChildren(parent, figures, "div", (tile, [caption, value]) => {
    if (!tile.children.length) tile.append(element("b"), element("span", { className: "quiet" }));
    setText(tile.firstChild, value ?? "–");
    setText(tile.lastChild, caption);
  });
}

export function showAllTime(parent, measures, totals) {
  const counts = tables(measures, -1, (measure) => {
    const figures = totalsOf(totals, measure),
      classes = Object.entries(figures?.by_class ?? {});
    return [[measure.name, figures], ...(classes.length > 1 ? classes.map((pair) => [...pair, "class"]) : [])];
  });
  showTables(parent, [...counts, ...speeds(measures, (measure) => totalsOf(totals, measure))]);
}

// Each line's speeds, both ways and then each way, with how many of those who crossed were measured.
function speeds(measures, figuresOf) {
  const rows = measures.flatMap((measure) => {
    const figures = figuresOf(measure);
    if (measure.kind !== "line" || figures?.speeds_measured == null) return [];
    const row = (name, way, count, style) => ({
      cells: [
        name,
        speedText(figures[`mean_speed${way}_kmh`]) || "–",
        speedText(figures[`p85_speed${way}_kmh`]) || "–",
        `${figures[`speeds_measured${way}`]} of ${count}`,
      ],
      style,
    });
    const ways = ["in", "out"].map((way) => row(way, `_${way}`, figures[way] ?? 0, "class"));
    return [row(measure.name, "", figures.in + figures.out), ...ways];
  });
  return rows.length ? [[{ cells: ["Speed", "Mean km/h", "85th pct", "Measured"] }, ...rows]] : [];
}

// A column that is empty throughout is left out, unless it is of counts, which are empty while nothing is tracked.
function tables(measures, which, rowsOf) {
  return Object.entries(KINDS).flatMap(([kind, [title, , columns]]) => {
    const rows = measures.filter((measure) => measure.kind === kind).flatMap(rowsOf);
    const read = (figures, keys) => figures?.[keys.split(" ").at(which)];
    const has = (figures, keys) => (/^(in|out)\b/.test(keys) ? figures : read(figures, keys)) != null;
    const shown = Object.entries(columns).filter(([, keys]) => rows.some(([, figures]) => has(figures, keys)));
    const body = rows.map(([name, figures, style]) => ({
      cells: [name, ...shown.map(([, keys]) => read(figures, keys) ?? "–")],
      style,
    }));
    return rows.length ? [[{ cells: [title, ...shown.map(([heading]) => heading)] }, ...body]] : [];
  });
}

export function showTables(parent, tables) {
  setChildren(parent, tables, "table", (table, rows) =>
    setChildren(table, rows, "tr", (row, { cells, style }) => {
      row.className = style ?? "";
      setChildren(row, cells, row.rowIndex ? "td" : "th", setText);
    }),
  );
}

export function showLatency(canvas, caption, latencies, status) {
  const pen = canvas.getContext("2d"),
    { width, height } = canvas;
  pen.clearRect(0, 0, width, height);
  if (!status?.budget || !latencies.length) return;
  const step = width / 300,
    pixels = (seconds) => (0.7 * height * seconds) / status.budget;
  latencies.forEach((seconds, index) => {
    pen.fillStyle = seconds > status.budget ? "#ff6b6b" : "#58c98c";
    pen.fillRect(width - (latencies.length - index) * step, height, step, -Math.max(1, pixels(seconds)));
  });
  const ms = (seconds) => `${(1000 * seconds).toFixed(0)} ms`;
  pen.fillStyle = "#9aa4b2";
  pen.font = "22px sans-serif";
  pen.fillRect(0, 0.3 * height, width, 2);
  pen.fillText(`budget ${ms(status.budget)}`, 10, 0.3 * height - 10);
  const sorted = [...latencies].sort((a, b) => a - b),
    share = (p) => ms(sorted[Math.floor(p * sorted.length)]);
  const inTime = (100 * (status.frames - status.missed)) / (status.frames + status.dropped);
  const source = `${status.size.join("×")}, ${+status.fps.toFixed(1)} fps, ${status.decoder}`;
  setText(caption, `p50 ${share(0.5)}, p99 ${share(0.99)}; ${inTime.toFixed(1)}% of all frames in time. ${source}`);
}
