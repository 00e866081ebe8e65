// One camera: its picture, counts and latency, and the tools to draw a line or a zone.
const COLOURS = { line: "#ffd700", zone: "#3cdcff", draft: "#ff4fd8", ignore: "#00000099", crop: "#ffffff" };
const TRAIL_SECONDS = 2;
const HINTS = {
  line: "Click the line's two ends. The arrow shows the way that counts as in.",
  zone: "Click the zone's corners, in order.",
};

export class CameraView {
  constructor(template, parent) {
    this.element = parent.appendChild(template.content.firstElementChild.cloneNode(true));
    this.$ = (selector) => this.element.querySelector(selector);
    this.canvas = this.$(".picture");
    this.trails = new Map();
    this.$(".draw-line").onclick = () => this.startDraft("line");
    this.$(".draw-zone").onclick = () => this.startDraft("zone");
    this.$(".clear").onclick = () => this.startDraft(null);
    this.$(".name").oninput = () => this.showDraft();
    this.$(".copy").onclick = () => {
      this.$(".toml").select();
      document.execCommand("copy"); // The newer clipboard API needs HTTPS, which a box on a pole lacks.
    };
    this.canvas.onclick = (event) => this.addPoint(event);
  }

  get wantsFrames() {
    const { top, bottom } = this.canvas.getBoundingClientRect();
    return !document.hidden && bottom > 0 && top < innerHeight && (this.isLive || !this.frame);
  }

  show(camera, status, counts) {
    this.camera = camera;
    this.$("h2").textContent = camera.name;
    this.$(".facts").textContent = status?.size ? `${status.size.join("×")}, ${+status.fps.toFixed(1)} fps, ${status.decoder}` : "";
    this.showProblem(status ? status.problem : "starting", status?.connected);
    fillTable(this.$(".lines"), counts?.lines, (f) => [f.in, f.out]);
    const dwell = (seconds) => (seconds === null ? "" : `${seconds.toFixed(1)} s`);
    fillTable(this.$(".zones"), counts?.zones, (f) => [f.occupancy ?? "unknown", f.entries, f.exits, dwell(f.mean_dwell)]);
    this.showLatency(camera.latencies, status);
    this.paint();
  }

  showProblem(problem, isLive = false) {
    this.isLive = isLive;
    this.$(".badge").textContent = problem ?? "tracking";
    this.$(".badge").classList.toggle("good", !problem);
    this.canvas.classList.toggle("stale", Boolean(problem) && !this.draft);
  }

  showLatency(latencies, status) {
    const canvas = this.$(".latency"), pen = canvas.getContext("2d"), { width, height } = canvas;
    pen.clearRect(0, 0, width, height);
    if (!status?.budget || !latencies.length) return;
    const step = width / 300, pixels = (seconds) => (0.7 * height * seconds) / status.budget;
    latencies.forEach((seconds, index) => {
      pen.fillStyle = seconds > status.budget ? "#ff6b6b" : "#58c98c";
      pen.fillRect(width - (latencies.length - index) * step, height, step, -Math.max(1, pixels(seconds)));
    });
    const ms = (seconds) => `${(1000 * seconds).toFixed(0)} ms`;
    pen.fillStyle = "#9aa4b2";
    pen.font = "22px sans-serif";
    pen.fillRect(0, 0.3 * height, width, 2);
    pen.fillText(`budget ${ms(status.budget)}`, 10, 0.3 * height - 10);
    const sorted = [...latencies].sort((a, b) => a - b), share = (p) => ms(sorted[Math.floor(p * sorted.length)]);
    const inTime = (100 * (status.frames - status.missed)) / (status.frames + status.dropped);
    this.$(".timing").textContent = `p50 ${share(0.5)}, p99 ${share(0.99)}; ${inTime.toFixed(1)}% of all frames in time`;
  }

  async showFrame(frame) {
    const image = Object.assign(new Image(), { src: `data:image/jpeg;base64,${frame.jpeg}` });
    await image.decode();
    const [across, down] = this.camera.anchor, [width, height] = frame.size, trails = new Map();
    for (const { id, box: [x1, y1, x2, y2] } of frame.tracks) {
      const kept = (this.trails.get(id) ?? []).filter(({ time }) => time < frame.time && time > frame.time - TRAIL_SECONDS);
      const point = [(x1 + across * (x2 - x1)) / width, (y1 + down * (y2 - y1)) / height];
      trails.set(id, [...kept, { time: frame.time, point }]);
    }
    Object.assign(this, { frame, image, trails });
    this.paint();
  }

  paint() {
    if (!this.image) return;
    this.canvas.width = 960;
    this.canvas.height = Math.round((960 * this.image.height) / this.image.width);
    const pen = this.canvas.getContext("2d"), { width, height } = this.canvas;
    const trace = (points, colour, closed) => {
      pen.beginPath();
      for (const [x, y] of points) pen.lineTo(x * width, y * height);
      if (closed) pen.closePath();
      pen.strokeStyle = pen.fillStyle = colour;
      pen.stroke();
    };
    const corners = ([x1, y1, x2, y2]) => [[x1, y1], [x2, y1], [x2, y2], [x1, y2]];
    const label = (text, [x, y], colour) => {
      const length = pen.measureText(text).width + 8;
      const left = Math.max(0, Math.min(x * width, width - length)), top = Math.max(0, y * height - 19);
      pen.fillStyle = colour;
      pen.fillRect(left, top, length, 19);
      pen.fillStyle = "#000";
      pen.fillText(text, left + 4, top + 14);
    };
    pen.drawImage(this.image, 0, 0, width, height);
    Object.assign(pen, { font: "14px sans-serif", lineWidth: 2, lineJoin: "round" });
    if (this.camera.crop) trace(corners(this.camera.crop), COLOURS.crop, true);
    for (const polygon of this.camera.ignore) {
      trace(polygon, COLOURS.ignore, true);
      pen.fill();
    }
    pen.lineWidth = 3;
    for (const shape of [...this.camera.shapes, ...(this.draft?.points.length ? [this.draft] : [])]) {
      const colour = COLOURS[shape === this.draft ? "draft" : shape.kind];
      trace(shape.points, colour, shape.kind === "zone");
      if (shape.kind === "zone") {
        pen.fillStyle = `${colour}26`;
        pen.fill();
      } else if (shape.points.length >= 2) {
        trace(arrow(shape.points.slice((shape.points.length >> 1) - 1), width, height), colour);
      }
      label(shape.name, shape.points[0], colour);
    }
    pen.lineWidth = 2;
    for (const track of this.frame.tracks) {
      const colour = `hsl(${(track.id * 222.49) % 360} 100% 67%)`;
      const box = track.box.map((side, index) => side / this.frame.size[index % 2]);
      trace(this.trails.get(track.id).map(({ point }) => point), colour);
      pen.setLineDash(track.hidden ? [5, 5] : []);
      trace(corners(box), colour, true);
      pen.setLineDash([]);
      label(`${track.id} ${track.class}`, box, colour);
    }
  }

  startDraft(kind) {
    this.draft = kind && { kind, points: [] };
    this.canvas.classList.toggle("drawing", Boolean(kind));
    this.$(".draft").hidden = this.$(".clear").hidden = !kind;
    this.$(".hint").textContent = HINTS[kind] ?? "";
    this.$(".name").value = `${kind}${this.camera.shapes.filter((shape) => shape.kind === kind).length + 1}`;
    this.showDraft();
  }

  addPoint({ clientX, clientY }) {
    if (!this.draft || !this.image) return;
    const { left, top, width, height } = this.canvas.getBoundingClientRect(), { kind, points } = this.draft;
    // A click near the picture's edge means the edge, so that nobody slips round a line's end.
    const snap = (fraction) => (fraction < 0.015 ? 0 : fraction > 0.985 ? 1 : +fraction.toFixed(3));
    const point = [snap((clientX - left) / width), snap((clientY - top) / height)];
    if (String(point) === String(points.at(-1))) return;
    if (kind === "line" && points.length === 2) points.length = 0;
    points.push(point);
    this.showDraft();
  }

  showDraft() {
    if (this.draft) {
      const { kind, points } = Object.assign(this.draft, { name: this.$(".name").value });
      const pairs = points.map((point) => `[${point.map((x) => x.toFixed(3)).join(", ")}]`).join(", ");
      const isWhole = points.length >= (kind === "line" ? 2 : 3);
      this.$(".toml").value = isWhole ? `[[camera.${kind}]]\nname = ${JSON.stringify(this.draft.name)}\npoints = [${pairs}]\n` : "";
      this.$(".copy").disabled = !isWhole;
    }
    this.paint();
  }
}

// From a line's middle towards its "in" side, in fractions of the frame.
function arrow([[x1, y1], [x2, y2]], width, height) {
  const dx = (x2 - x1) * width, dy = (y2 - y1) * height, length = Math.hypot(dx, dy);
  return [[0, 0], [34, 0], [24, 7], [34, 0], [24, -7]].map(([out, along]) => [
    (x1 + x2) / 2 + (out * dy + along * dx) / length / width,
    (y1 + y2) / 2 + (along * dy - out * dx) / length / height,
  ]);
}

function fillTable(table, shapes, cells) {
  const body = table.tBodies[0];
  body.replaceChildren();
  const addRow = (name, figures, className) => {
    const row = Object.assign(body.insertRow(), { className });
    for (const text of [name, ...cells(figures)]) row.insertCell().textContent = text;
  };
  for (const [name, figures] of Object.entries(shapes ?? {})) {
    addRow(name, figures, "");
    const classes = Object.entries(figures.by_class);
    if (classes.length > 1) for (const [className, own] of classes) addRow(className, own, "class");
  }
  table.hidden = !body.rows.length;
}
