// A camera's picture, with its tracks and their trails.
const TRAIL_SECONDS = 2;

export const colourOf = (id) => `hsl(${(id * 222.49) % 360} 100% 67%)`;

export class Picture {
  constructor(canvas, onReshape) {
    Object.assign(this, { canvas, onReshape, trails: new Map(), aspect: 16 / 9 });
  }

  snap = 0.015; // A point so near an edge goes onto it, so that nobody slips round a line's end.
  toStage = (point) => point;
  fromStage = (point) => point.map((x) => +x.toFixed(4));

  // A site that has turned its pictures off sends the tracks alone.
  async show(frame, [across, down]) {
    const image = frame.jpeg && Object.assign(new Image(), { src: `data:image/jpeg;base64,${frame.jpeg}` });
    await image?.decode();
    const [width, height] = frame.size,
      trails = new Map();
    for (const {
      id,
      box: [x1, y1, x2, y2],
    } of frame.tracks) {
      const kept = (this.trails.get(id) ?? []).filter(
        ({ time }) => time < frame.time && time > frame.time - TRAIL_SECONDS,
      );
      trails.set(id, [...kept, { time: frame.time, point: [x1 + across * (x2 - x1), y1 + down * (y2 - y1)] }]);
    }
    this.trails = trails;
    if (this.aspect !== width / height) {
      this.aspect = width / height;
      this.canvas.parentElement.style.setProperty("--aspect", this.aspect);
      this.onReshape();
    }
    this.paint(frame, image);
  }

  clear() {
    this.canvas.getContext("2d").clearRect(0, 0, this.canvas.width, this.canvas.height);
  }

  paint(frame, image) {
    const { canvas } = this,
      pen = canvas.getContext("2d"),
      scale = 960 / frame.size[0];
    Object.assign(canvas, { width: 960, height: Math.round(960 / this.aspect) });
    if (image) pen.drawImage(image, 0, 0, canvas.width, canvas.height);
    const pixel = canvas.width / (canvas.clientWidth || canvas.width); // One of the screen's, so that a phone's text is as large.
    Object.assign(pen, { font: `${13 * pixel}px sans-serif`, lineWidth: 1.5 * pixel, lineJoin: "round" });
    for (const track of frame.tracks) {
      const [x1, y1, x2, y2] = track.box.map((side) => side * scale);
      pen.strokeStyle = pen.fillStyle = colourOf(track.id);
      pen.setLineDash([]);
      pen.beginPath();
      for (const {
        point: [x, y],
      } of this.trails.get(track.id))
        pen.lineTo(x * scale, y * scale);
      pen.stroke();
      pen.setLineDash(track.hidden ? [5, 5] : []);
      pen.strokeRect(x1, y1, x2 - x1, y2 - y1);
      const kmh = track.speed_kmh,
        speed = kmh == null ? "" : ` ${kmh >= 10 ? Math.round(kmh) : kmh.toPrecision(2)} km/h`;
      const text = `${track.id} ${track.class}${speed}`;
      const length = pen.measureText(text).width + 6 * pixel;
      const left = Math.max(0, Math.min(x1, canvas.width - length)),
        top = Math.max(0, y1 - 17 * pixel);
      pen.fillRect(left, top, length, 17 * pixel);
      pen.fillStyle = "#000";
      pen.fillText(text, left + 3 * pixel, top + 13 * pixel);
    }
    pen.fillStyle = "#000";
    for (const mask of frame.masks) {
      pen.beginPath();
      for (const [x, y] of mask) pen.lineTo(x * canvas.width, y * canvas.height);
      pen.fill();
    }
  }
}
