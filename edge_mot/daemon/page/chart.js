// Bars by interval, drawn by uPlot. From the top, each interval is grey for the share of it that was not tracked.
import { speedText } from "./dom.js";

const COLOURS = ["#5aa9ee", "#f0a04b"],
  HEIGHT = 270,
  LEAST_GREY = 0.025; // A few minutes of a day can still be seen.

export class Chart {
  constructor(parent) {
    this.parent = parent;
    new ResizeObserver(
      () => parent.clientWidth && this.plot?.setSize({ width: parent.clientWidth, height: HEIGHT }),
    ).observe(parent);
  }

  // The x axis is of rows, not of times, so that the browser's own time zone plays no part.
  draw(rows, series, hasClock) {
    const keys = Object.keys(series),
      places = rows.map((_, index) => index);
    const grey = rows.map(({ tracked }) => (tracked > 0.998 ? null : Math.max(1 - tracked, LEAST_GREY)));
    const data = [places, ...keys.map((key) => rows.map((row) => row[key])), grey];
    this.rows = rows;
    const layout = JSON.stringify([series, hasClock, rows[0].start, rows.at(-1).start, rows.length]);
    if (layout === this.layout) return this.plot.setData(data);
    this.clear();
    const moment = (index) => rows[index]?.start.slice(0, hasClock ? 16 : 10).replace("T", " ") ?? "";
    const isOneDay = rows[0].start.slice(0, 10) === rows.at(-1).start.slice(0, 10);
    const tick = (index) => moment(index).slice(!hasClock ? 0 : isOneDay ? 11 : 5);
    const bars = (share, align, widest) => ({
      paths: uPlot.paths.bars({ size: [share, widest], align }),
      points: { show: false },
      width: 0,
    });
    const axis = { stroke: "#9aa4b2", font: "13px system-ui", grid: { stroke: "#ffffff14" }, ticks: { show: false } };
    const steps = [1, 2, 3, 4, 6, 12, 24, 48, 72, 96, 144, 288, 576, 1152];
    this.layout = layout;
    this.plot = new uPlot(
      {
        width: this.parent.clientWidth,
        height: HEIGHT,
        cursor: { drag: { x: false }, y: false, points: { show: false } },
        scales: {
          x: { time: false, range: [-0.5, rows.length - 0.5] },
          y: { range: (_, __, most) => [0, Math.max(most && keys[0].endsWith("_kmh") ? 0 : 4, (most ?? 0) * 1.15)] },
          share: { range: [0, 1], dir: -1 },
        },
        axes: [
          { ...axis, space: isOneDay ? 60 : 100, incrs: steps, values: (_, ticks) => ticks.map(tick) },
          { ...axis, size: 56 },
        ],
        series: [
          { label: "from", value: (_, index) => moment(index) || "–" },
          ...keys.map((key, number) => ({
            label: series[key],
            fill: COLOURS[number],
            value: (_, value) => (value == null ? "–" : key.endsWith("_kmh") ? speedText(value) : value),
            ...(keys.length > 1 ? bars(0.42, 2 * number - 1, 60) : bars(0.84, 0, 120)),
          })),
          {
            label: "untracked",
            scale: "share",
            fill: "#ffffff47",
            value: (_, __, ___, index) =>
              this.rows[index] ? `${(100 - 100 * this.rows[index].tracked).toFixed(1)}%` : "–",
            ...bars(1, 0, Infinity),
          },
        ],
      },
      data,
      this.parent,
    );
  }

  clear() {
    this.plot?.destroy();
    this.plot = this.layout = null;
  }
}
