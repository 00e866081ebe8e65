// Placing each shape's label near it, where it covers no arrow, no handle and no other label.

const GAPS = [0, 10, 26, 42, 60, 84, 116], // Pixels from the label's anchor to its edge.
  TURNS = [0, 1, -1, 2, -2, 3, -3, 4, -4, 5, -5, 6].map((step) => (step * Math.PI) / 6),
  CLEARANCE = 3;

// A label has an `anchor` in fractions of the stage. One that goes beside it has the angle of that `side`,
// and a zone's has a second anchor `below`.
export function placeLabels(marks) {
  const stage = marks.getBoundingClientRect();
  const boxOf = (mark) => {
    const { x, y, width, height } = mark.getBoundingClientRect();
    return { x: x - stage.x + width / 2, y: y - stage.y + height / 2, width, height };
  };
  const taken = [...marks.querySelectorAll(".arrow, .handle")].map((mark) => ({ ...boxOf(mark), weight: 10 }));
  const labels = [...marks.querySelectorAll(".label.selected"), ...marks.querySelectorAll(".label:not(.selected)")];
  for (const [label, size] of labels.map((label) => [label, boxOf(label)]).filter(([, size]) => size.width)) {
    let best = { cost: Infinity };
    for (const box of candidates(label, size, stage)) {
      const cost = taken.reduce((sum, other) => sum + other.weight * overlap(box, other), 0);
      if (cost < best.cost) best = { ...box, cost };
      if (!cost) break;
    }
    taken.push({ ...best, weight: 1 });
    Object.assign(label.style, { left: `${best.x}px`, top: `${best.y}px` });
  }
}

function* candidates({ anchor, side, below, item }, { width, height }, stage) {
  const inside = (at, size, room) => Math.max(size / 2, Math.min(at, room - size / 2));
  const boxAt = (x, y) => ({ x: inside(x, width, stage.width), y: inside(y, height, stage.height), width, height });
  const [x, y] = [anchor[0] * stage.width, anchor[1] * stage.height];
  if (side === undefined) yield boxAt(x, y);
  if (below) {
    yield boxAt(x, y - height / 2 - 2 * CLEARANCE);
    yield boxAt(below[0] * stage.width, below[1] * stage.height + height / 2 + 2 * CLEARANCE);
  }
  // Straight out from a line is tried at every distance, before anything that might lie along it.
  for (const turns of item.kind === "line" ? [TURNS.slice(0, 1), TURNS.slice(1)] : [TURNS]) {
    for (const gap of GAPS.slice(side === undefined ? 0 : 1, turns.length > 1 ? undefined : 4)) {
      for (const angle of turns.map((turn) => turn + (side ?? -Math.PI / 2))) {
        const [across, down] = [Math.cos(angle), Math.sin(angle)],
          distance = gap + (Math.abs(across) * width + Math.abs(down) * height) / 2;
        yield boxAt(x + across * distance, y + down * distance);
      }
    }
  }
}

function overlap(a, b) {
  const along = (at, size) => Math.max(0, (a[size] + b[size]) / 2 + CLEARANCE - Math.abs(a[at] - b[at]));
  return along("x", "width") * along("y", "height");
}
