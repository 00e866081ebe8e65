// An area from above: a grid in metres, its cameras' reach, a heat map, and the people on it.
import { element } from "./dom.js";
import { colourOf } from "./picture.js";

const MARGIN = 0.07,
  ASPECTS = [0.9, 2.2],
  ZOOMS = [0.5, 32],
  TRAIL_MS = 2000,
  HOTTEST_SHARE = 0.99; // One place where somebody sat all day would leave the rest dark.
const HEAT_COLOURS = [
  [70, 30, 140, 0],
  [130, 40, 150, 170],
  [220, 70, 90, 215],
  [250, 160, 60, 235],
  [255, 240, 170, 245],
];

export class AreaMap {
  constructor(canvas, onReshape) {
    Object.assign(this, {
      canvas,
      onReshape,
      aspect: 16 / 9,
      zoom: 1,
      trails: new Map(),
      people: { objects: [], cameras: {} },
    });
    new ResizeObserver(() => this.paint()).observe(canvas.parentElement);
    this.listenForPanning(canvas.parentElement);
  }

  // x points right, and y whichever way shows the place as it is, and not its mirror image.
  toStage = ([x, y]) => [0.5 + (x - this.centre[0]) / this.span[0], 0.5 + (y - this.centre[1]) / this.span[1]];
  fromStage = (point) => point.map((share, axis) => +(this.centre[axis] + (share - 0.5) * this.span[axis]).toFixed(2));

  // Fits the map round the cameras' reach and the shapes.
  frame({ reach, tables, y_is_up }) {
    const shapes = [...(tables.line ?? []), ...(tables.zone ?? [])].map(({ metres }) => metres);
    const layout = JSON.stringify([reach, shapes, y_is_up]);
    if (layout === this.layout) return;
    const given = [...Object.values(reach), ...shapes].flat(),
      points = given.length
        ? given
        : [
            [0, 0],
            [10, 5],
          ];
    const ends = [0, 1].map((axis) => [Math.min, Math.max].map((end) => end(...points.map((point) => point[axis]))));
    const sizes = ends.map(([low, high]) => high - low),
      [width, height] = sizes.map((size) => size + 2 * MARGIN * Math.max(...sizes));
    const aspect = Math.min(Math.max(width / height, ASPECTS[0]), ASPECTS[1]),
      across = Math.max(width, height * aspect);
    const centre = ends.map(([low, high]) => (low + high) / 2);
    Object.assign(this, {
      layout,
      reach,
      aspect,
      whole: { centre, span: [across, ((y_is_up ? -1 : 1) * across) / aspect] },
    });
    this.canvas.parentElement.style.setProperty("--aspect", aspect);
    this.look(this.zoom);
  }

  // At a `zoom` of 1 or less, the map is centred on the whole area.
  look(zoom, centre = this.centre) {
    this.zoom = Math.min(Math.max(zoom, ZOOMS[0]), ZOOMS[1]);
    this.span = this.whole.span.map((metres) => metres / this.zoom);
    this.centre = this.whole.centre.map((middle, axis) => {
      const room = Math.abs(this.whole.span[axis]) / 2;
      return this.zoom > 1 ? Math.min(Math.max(centre[axis], middle - room), middle + room) : middle;
    });
    this.canvas.parentElement.classList.toggle("zoomed", this.zoom > 1);
    this.paint();
    this.onReshape();
  }

  listenForPanning(stage) {
    let start = null;
    stage.addEventListener("pointerdown", ({ target, clientX, clientY, pointerId, button }) => {
      start = this.zoom > 1 && !button && !target.closest("button") && { at: [clientX, clientY], centre: this.centre };
      if (start) stage.setPointerCapture(pointerId);
    });
    stage.addEventListener("pointermove", ({ clientX, clientY }) => {
      if (!start) return;
      const shares = [(clientX - start.at[0]) / stage.clientWidth, (clientY - start.at[1]) / stage.clientHeight];
      this.look(
        this.zoom,
        start.centre.map((metres, axis) => metres - shares[axis] * this.span[axis]),
      );
    });
    stage.addEventListener("lostpointercapture", ({ target }) => target === stage && (start = null));
  }

  showPeople(people) {
    const now = performance.now(),
      recent = (id) => (this.trails.get(id) ?? []).filter(({ time }) => time > now - TRAIL_MS);
    this.trails = new Map(people.objects.map(({ id, position }) => [id, [...recent(id), { time: now, position }]]));
    this.people = people;
    this.paint();
  }

  // Returns the seconds that the brightest colour stands for.
  showHeat(heat) {
    const seconds = (heat?.cells ?? []).map((cell) => cell[2]).sort((a, b) => a - b),
      hottest = seconds[Math.floor(HOTTEST_SHARE * seconds.length)] ?? 0;
    this.heat = hottest ? heatImage(heat, hottest) : null;
    this.paint();
    return hottest;
  }

  paint() {
    const { canvas } = this,
      width = canvas.parentElement.clientWidth,
      height = width / this.aspect;
    if (!width || !this.span) return;
    Object.assign(canvas, {
      width: Math.round(width * devicePixelRatio),
      height: Math.round(height * devicePixelRatio),
    });
    const pen = canvas.getContext("2d"),
      at = (point) => this.toStage(point).map((share, axis) => share * [width, height][axis]);
    pen.scale(canvas.width / width, canvas.height / height);
    Object.assign(pen, { font: "12px system-ui, sans-serif", lineJoin: "round", lineCap: "round" });
    for (const part of [this.paintReach, this.paintHeat, this.paintGrid, this.paintPeople]) {
      pen.save();
      part.call(this, pen, at, width, height);
      pen.restore();
    }
  }

  // Where cameras overlap, the ground is lighter. One that is not trusted now has only a dashed outline.
  paintReach(pen, at) {
    for (const [name, corners] of Object.entries(this.reach).filter(([, corners]) => corners.length)) {
      const isDown = this.people.cameras[name] === false,
        points = corners.map(at);
      trace(pen, points);
      pen.closePath();
      Object.assign(pen, { fillStyle: "#8cc4ff14", strokeStyle: isDown ? "#ffc266" : "#8cc4ff66" });
      pen.setLineDash(isDown ? [5, 5] : []);
      if (!isDown) pen.fill();
      pen.stroke();
      // Its name goes in the corner that is furthest from the others' ground.
      const others = Object.values(this.reach)
        .filter((other) => other !== corners)
        .flat()
        .map(at);
      const room = ([x, y]) => others.reduce((sum, other) => sum + Math.hypot(x - other[0], y - other[1]), 0);
      const [x, y] = points.reduce((best, point) => (room(point) > room(best) ? point : best)),
        [middleX, middleY] = at(this.whole.centre);
      Object.assign(pen, { fillStyle: isDown ? "#ffc266" : "#8cc4ff", textAlign: x < middleX ? "left" : "right" });
      pen.fillText(isDown ? `${name}: not tracked` : name, x + (x < middleX ? 8 : -8), y + (y < middleY ? 16 : -8));
    }
  }

  paintHeat(pen, at) {
    if (!this.heat) return;
    const { image, low, high } = this.heat,
      [[x1, y1], [x2, y2]] = [at(low), at(high)];
    pen.transform(x2 - x1, 0, 0, y2 - y1, x1, y1);
    pen.imageSmoothingQuality = "high";
    pen.drawImage(image, 0, 0, 1, 1);
  }

  // The lines' metres are written along the bottom and the left, and a bar shows the side of a square.
  paintGrid(pen, at, width, height) {
    const steps = [0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000],
      step = steps.find((step) => (step / this.span[0]) * width >= 36) ?? steps.at(-1);
    Object.assign(pen, { strokeStyle: "#ffffff12", fillStyle: "#9aa4b2" });
    for (const axis of [0, 1]) {
      const half = Math.abs(this.span[axis]) / 2;
      for (let index = Math.ceil((this.centre[axis] - half) / step); index * step < this.centre[axis] + half; index++) {
        const [x, y] = at([index * step, index * step]),
          text = +(index * step).toFixed(1);
        trace(
          pen,
          axis
            ? [
                [0, y],
                [width, y],
              ]
            : [
                [x, 0],
                [x, height],
              ],
        );
        pen.stroke();
        if (axis ? y > 14 && y < height - 20 : x > 20 && x < width - 24)
          pen.fillText(text, axis ? 4 : x + 3, axis ? y - 3 : height - 5);
      }
    }
    const left = width - 10 - (step / this.span[0]) * width;
    Object.assign(pen, { fillStyle: "#e6e9ee", textAlign: "right" });
    pen.fillRect(left, 10, width - 10 - left, 3);
    pen.fillText(`${step} m`, left - 6, 16);
  }

  // One whom no camera has at the moment is a ring.
  paintPeople(pen, at) {
    for (const { id, position, hidden } of this.people.objects) {
      const [x, y] = at(position);
      Object.assign(pen, { strokeStyle: colourOf(id), fillStyle: colourOf(id), lineWidth: 2 });
      trace(
        pen,
        this.trails.get(id).map(({ position }) => at(position)),
      );
      pen.stroke();
      pen.beginPath();
      pen.arc(x, y, 7, 0, 2 * Math.PI);
      if (!hidden) pen.fill();
      pen.strokeStyle = hidden ? colourOf(id) : "#000";
      pen.stroke();
      Object.assign(pen, { strokeStyle: "#000", fillStyle: "#fff", lineWidth: 3 });
      pen.strokeText(id, x + 11, y + 4);
      pen.fillText(id, x + 11, y + 4);
    }
  }
}

function trace(pen, points) {
  pen.beginPath();
  for (const point of points) pen.lineTo(...point);
}

// One pixel for each cell, with a border of empty ones to fade into; and its `low` and `high` corners in metres.
function heatImage({ cell, cells }, hottest) {
  const [low, high] = [Math.min, Math.max].map((end, side) =>
    [0, 1].map((axis) => end(...cells.map((one) => one[axis])) + (side ? 2 : -1) * cell),
  );
  const [width, height] = [0, 1].map((axis) => Math.round((high[axis] - low[axis]) / cell));
  const image = element("canvas", { width, height }),
    pixels = new ImageData(width, height);
  for (const [x, y, seconds] of cells) {
    const level = Math.min(Math.sqrt(seconds / hottest), 0.999) * (HEAT_COLOURS.length - 1),
      [below, above] = HEAT_COLOURS.slice(Math.floor(level));
    const colour = below.map((part, channel) => part + (above[channel] - part) * (level % 1));
    pixels.data.set(colour, 4 * (Math.round((y - low[1]) / cell) * width + Math.round((x - low[0]) / cell)));
  }
  image.getContext("2d").putImageData(pixels, 0, 0);
  return { image, low, high };
}
