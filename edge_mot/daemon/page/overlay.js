// Shapes on a picture or a map: their outlines, labels, arrows and handles.
import { element } from "./dom.js";
import { placeLabels } from "./labels.js";

const resizes = new ResizeObserver((entries) => entries.forEach(({ target }) => placeLabels(target)));

export const titleOf = (item) => item.name?.trim() || (item.arms ? "junction" : item.kind);
export const middleOf = (points) =>
  [0, 1].map((axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length);

// `editing` is null, or has the `selected` item, its current `point`, the ground's `grid`, and each item's `styleOf`.
// `toStage` takes an item's point to fractions of the stage.
export function drawOverlay(stage, items, aspect, editing, toStage = (point) => point) {
  const outlines = [],
    marks = [];
  if (editing?.selected?.kind === "ground")
    outlines.push(...editing.grid.map((ends) => outline("polyline", ends, "grid")));
  for (const item of items.filter(({ points, kind }) => points && (editing || kind !== "ground"))) {
    const { kind } = item,
      points = item.points.map(toStage),
      isSelected = item === editing?.selected;
    const style = [kind, editing?.styleOf(item), isSelected && "selected"].filter(Boolean).join(" ");
    const corners =
      kind === "crop" ? [points[0], [points[1][0], points[0][1]], points[1], [points[0][0], points[1][1]]] : points;
    if (kind !== "ground" || points.length === 4)
      outlines.push(outline(kind === "line" ? "polyline" : "polygon", corners, style));
    let position = { anchor: middleOf(points) };
    if (kind === "line") {
      const [[x1, y1], [x2, y2]] = points.slice((points.length >> 1) - 1);
      const anchor = [(x1 + x2) / 2, (y1 + y2) / 2],
        way = Math.atan2(y2 - y1, (x2 - x1) * aspect) - Math.PI / 2;
      const arrow = placed(element("span", { className: `arrow ${style}` }), anchor);
      arrow.style.rotate = `${way}rad`;
      marks.push(arrow);
      position = { anchor, side: way + Math.PI };
    } else if (!editing) {
      // Above its highest edge or below its lowest, where it hides nobody who is inside.
      const middles = points.map((point, index) => middleOf([point, points.at(index - 1)])).sort((a, b) => a[1] - b[1]);
      position = { anchor: middles[0], side: -Math.PI / 2, below: middles.at(-1) };
    }
    // The crop and the ground lie over the other shapes, so they have a label only while they are chosen.
    if (item.name !== undefined || isSelected || (editing && kind === "ignore")) {
      const label = element(editing ? "button" : "span", { className: `label ${style}`, textContent: titleOf(item) });
      marks.push(Object.assign(label, position, { hidden: isOffStage(position.anchor), item, key: `${item.id}` }));
    }
    for (const [index, point] of isSelected ? points.entries() : []) {
      const className = `handle ${style}${index === editing.point ? " current" : ""}`;
      const handle = element("button", { className, ariaLabel: `Point ${index + 1} of ${titleOf(item)}` });
      if (kind === "ground") handle.append(element("span", { textContent: index + 1 }));
      marks.push(Object.assign(placed(handle, point), { item, index, key: `${item.id} ${index}` }));
    }
  }
  const focused = stage.contains(document.activeElement) && document.activeElement.key;
  stage.querySelector(".shapes").replaceChildren(...outlines);
  stage.querySelector(".marks").replaceChildren(...marks);
  placeLabels(stage.querySelector(".marks"));
  resizes.observe(stage.querySelector(".marks"));
  if (focused) focusMark(stage, focused);
}

export function focusMark(stage, key) {
  [...stage.querySelectorAll("button")].find((mark) => mark.key === key)?.focus({ preventScroll: true });
}

function outline(tag, points, style) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  made.setAttribute("points", points.join(" "));
  made.setAttribute("class", style);
  return made;
}

function placed(mark, [x, y]) {
  Object.assign(mark.style, { left: `${100 * x}%`, top: `${100 * y}%` });
  return Object.assign(mark, { hidden: isOffStage([x, y]) });
}

// As on a map that is zoomed. A point on the edge may have been rounded to just past it.
const isOffStage = (point) => point.some((share) => Math.abs(share - 0.5) > 0.51);
