// Moving a shape by its label, or a point by its handle: with a mouse, a finger or the arrow keys.
import { focusMark } from "./overlay.js";

const SLOP_PIXELS = 4;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export function listenForGestures(stage, editor) {
  const markOf = (event) => editor.draft && event.target.closest(".marks button");
  let drag = null;

  stage.onpointerdown = (event) => {
    const mark = markOf(event) && nearest(markOf(event), event);
    if (!mark || !event.isPrimary || event.button) return;
    event.preventDefault();
    // A finger on a shape that is not yet chosen may be scrolling the page.
    if (mark.item === editor.selected || event.pointerType !== "touch") {
      drag = { mark, x: event.clientX, y: event.clientY, points: mark.item.points };
      stage.setPointerCapture(event.pointerId); // The marks themselves are made anew at each change.
    }
    editor.select(mark.item, mark.index);
    focusMark(stage, mark.key);
  };
  stage.onpointermove = ({ clientX, clientY, isPrimary }) => {
    if (!drag || !isPrimary || !(drag.hasMoved ||= Math.hypot(clientX - drag.x, clientY - drag.y) > SLOP_PIXELS))
      return;
    const { width, height } = stage.getBoundingClientRect(),
      { item, index } = drag.mark;
    const by = [(clientX - drag.x) / width, (clientY - drag.y) / height];
    editor.move(item, shifted(editor.surface, drag.points, index, by, editor.surface.snap), drag);
  };
  stage.onpointerup = stage.onpointercancel = () => (drag = null);

  // From the keyboard, which gives no count of clicks.
  stage.onclick = (event) => !event.detail && markOf(event) && editor.select(markOf(event).item, markOf(event).index);
  stage.onkeydown = (event) => {
    const mark = markOf(event);
    if (!mark || !(event.key in ARROWS || ["Delete", "Backspace"].includes(event.key))) return;
    event.preventDefault();
    const { item, index } = mark,
      step = event.shiftKey ? 0.05 : 0.005;
    editor.select(item, index);
    if (!(event.key in ARROWS)) return index === undefined ? editor.remove() : editor.removePoint();
    const by = ARROWS[event.key].map((way) => way * step);
    editor.move(item, shifted(editor.surface, item.points, index, by, 0), `keys ${mark.key}`);
  };
}

// The handles of a short line overlap.
function nearest(mark, { clientX, clientY }) {
  const distance = (handle) => {
    const { x, y, width, height } = handle.getBoundingClientRect();
    return Math.hypot(x + width / 2 - clientX, y + height / 2 - clientY);
  };
  const handles = [...mark.parentElement.querySelectorAll(".handle")];
  return handles.includes(mark) ? handles.sort((a, b) => distance(a) - distance(b))[0] : mark;
}

// One point, or with no `index` all of them, as far as the stage's edges allow. A point within `snap` of an edge goes
// onto it. On a map that is zoomed, a shape may reach past the edges, and moves freely.
function shifted(surface, points, index, by, snap = 0) {
  const moving = index === undefined ? points : [points[index]],
    near = index === undefined ? 0 : snap;
  const allowed = by.map((shift, axis) => {
    const places = moving.map((point) => surface.toStage(point)[axis]);
    const [low, high] = [Math.min(...places), Math.max(...places)];
    return low < 0 || high > 1 ? shift : Math.min(Math.max(shift, -low), 1 - high);
  });
  const settle = (x) => (!near ? x : x < near ? 0 : x > 1 - near ? 1 : x);
  const moved = (point) => surface.fromStage(surface.toStage(point).map((x, axis) => settle(x + allowed[axis])));
  return points.map((point) => (moving.includes(point) ? moved(point) : point));
}
