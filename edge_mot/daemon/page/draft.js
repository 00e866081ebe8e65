// The shapes, movements and alerts of one camera or area while they are edited, with undo.
//
// Each is an item: its table from the config, with a `kind` and an `id`. A movement, an alert and the junction's arms
// hold the IDs of their places, not their names, so a rename breaks nothing. An area's shapes have `points` in metres.
const LISTS = ["line", "zone", "movement", "alert"],
  PLACES = { movement: ["from", "to"], alert: ["line", "zone"] };
export const VISITORS = { kind: "zone", name: "visitors", id: -1 }; // Every area has it, with no table.
export const LEAST_POINTS = { line: 2, zone: 3, ignore: 3, ground: 4 };

const pairs = (...numbers) => numbers.flatMap((x, index) => (index % 2 ? [] : [[x, numbers[index + 1]]]));
const box = (left, top, right, bottom) => pairs(left, top, right, top, right, bottom, left, bottom);
const FRESH = {
  line: () => ({ points: pairs(0.5, 0.15, 0.5, 0.85) }),
  zone: () => ({ points: box(0.3, 0.25, 0.7, 0.75) }),
  ignore: () => ({ points: box(0.65, 0.1, 0.95, 0.45) }),
  crop: () => ({ points: pairs(0.1, 0.1, 0.9, 0.9) }),
  ground: () => ({
    points: pairs(0.2, 0.85, 0.8, 0.85, 0.65, 0.35, 0.35, 0.35),
    metres: pairs(0, 0, null, 0, null, null, 0, null),
  }),
  movement: (places) => ({ from: places[0].id, to: places.at(-1).id }),
  alert: ([{ kind, id }]) => (kind === "zone" ? { zone: id, occupancy_above: 4 } : { line: id, direction: "out" }),
  arms: (places) => {
    const lines = places.filter(({ kind }) => kind === "line");
    return { arms: (lines.length > 1 ? lines : places.filter((place) => place !== VISITORS)).map(({ id }) => id) };
  },
};

export function itemsOf(tables, isArea) {
  const listed = (kind) =>
    (tables[kind] ?? []).map(({ metres, ...table }) => ({ ...table, ...(metres && { points: metres }), kind }));
  const items = structuredClone([
    ...LISTS.flatMap(listed),
    ...(tables.arms?.length ? [{ kind: "arms", arms: tables.arms }] : []),
    ...(tables.ignore ?? []).map((points) => ({ kind: "ignore", points })),
    ...(tables.crop ? [{ kind: "crop", points: pairs(...tables.crop) }] : []),
    ...(tables.ground ? [{ ...tables.ground, kind: "ground" }] : []),
  ]).map((item, id) => ({ ...item, id }));
  const idOf = (wanted, kinds = ["line", "zone"]) =>
    [...items, ...(isArea ? [VISITORS] : [])].find(({ kind, name }) => kinds.includes(kind) && name === wanted).id;
  for (const item of items) {
    for (const key of placeKeys(item)) item[key] = idOf(item[key], item.kind === "alert" ? [key] : undefined);
    if (item.arms) item.arms = [...new Set(item.arms)].map((name) => idOf(name));
  }
  return items;
}

const placeKeys = (item) => (PLACES[item.kind] ?? []).filter((key) => key in item);

// Whether a line now runs against the way that it did.
export function isReversed(before, after) {
  const way = (points) => [0, 1].map((axis) => points.at(-1)[axis] - points[0][axis]),
    [a, b] = [way(before), way(after)];
  return a[0] * b[0] + a[1] * b[1] < 0;
}

export class Draft {
  constructor(tables, isArea) {
    Object.assign(this, { isArea, saved: itemsOf(tables, isArea), items: itemsOf(tables, isArea) });
    Object.assign(this, { past: [], future: [], nextId: this.items.length });
  }

  get isChanged() {
    return JSON.stringify(this.items) !== JSON.stringify(this.saved);
  }

  get shapes() {
    return this.items.filter(({ kind }) => kind === "line" || kind === "zone");
  }

  // What a movement or an alert can name.
  get places() {
    return this.isArea ? [...this.shapes, VISITORS] : this.shapes;
  }

  find = (id) => (id === VISITORS.id ? VISITORS : this.items.find((item) => item.id === id));
  asSaved = (item) => this.saved.find(({ id }) => id === item.id);
  isUnsaved = (item) => JSON.stringify(item) !== JSON.stringify(this.asSaved(item));
  ofKind = (kind, items = this.items) => items.filter((item) => item.kind === kind);

  // Call it before a change. Changes of one `gesture`, such as a drag or a typed word, are undone together.
  remember(gesture = null) {
    if (!gesture || gesture !== this.gesture) this.past.push(structuredClone(this.items));
    Object.assign(this, { gesture, future: [] });
  }

  markSaved(items) {
    Object.assign(this, { saved: items, gesture: null });
  }

  undo = () => this.step(this.past, this.future);
  redo = () => this.step(this.future, this.past);

  step(from, to) {
    if (!from.length) return;
    to.push(this.items);
    Object.assign(this, { items: from.pop(), gesture: null });
  }

  canAdd(kind) {
    if (["crop", "ground", "arms"].includes(kind) && this.ofKind(kind).length) return false;
    return (
      { movement: this.shapes.length > 0, alert: this.places.length > 0, arms: this.shapes.length > 1 }[kind] ?? true
    );
  }

  // A name that has had totals is not offered again, since they would go on.
  add(kind, takenNames, fromStage) {
    this.remember();
    const item = { ...FRESH[kind](kind === "movement" ? this.shapes : this.places), kind, id: this.nextId++ };
    if (LISTS.includes(kind)) {
      const taken = new Set([...takenNames, ...this.items.map(({ name }) => name)]);
      for (let number = 1; !item.name || taken.has(item.name); number++) item.name = `${kind} ${number}`;
    }
    const offset = 0.06 * (this.ofKind(kind).length % 5); // So that it hides no earlier one.
    if (item.points) item.points = item.points.map(([x, y]) => fromStage([x - offset, y]));
    this.items.push(item);
    return item;
  }

  remove(gone) {
    this.remember();
    const going = [gone, ...this.dependents(gone)];
    this.items = this.items.filter((item) => !going.includes(item));
    for (const junction of this.ofKind("arms")) junction.arms = junction.arms.filter((id) => id !== gone.id);
  }

  // What cannot stay without a place. A junction needs two arms.
  dependents = (place) =>
    this.items.filter((item) =>
      item.arms
        ? item.arms.includes(place.id) && item.arms.length <= 2
        : placeKeys(item).some((key) => item[key] === place.id),
    );

  flip(line) {
    line.points.reverse();
    this.turnAlerts(line);
  }

  // A line's ends may be dragged past each other, which flips it too.
  move(item, points) {
    const first = this.asSaved(item)?.points ?? item.points;
    if (isReversed(first, item.points) !== isReversed(first, points)) this.turnAlerts(item);
    item.points = points;
  }

  // So that they watch the same way over the ground as before.
  turnAlerts(line) {
    for (const alert of this.ofKind("alert").filter((alert) => alert.line === line.id && alert.direction))
      alert.direction = alert.direction === "in" ? "out" : "in";
  }

  // How the daemon names an item in a mistake.
  keyOf(item) {
    const number = this.ofKind(item.kind).indexOf(item) + 1,
      name = item.name?.trim();
    if (["crop", "ground", "arms"].includes(item.kind)) return item.kind;
    return `${item.kind}[${name && !/[\p{C}\p{Zl}\p{Zp}]|[^\S ]/u.test(name) ? name : number}]`;
  }

  tables() {
    const nameOf = (id) => this.find(id).name.trim();
    const table = (item) => {
      const { kind, id, points, ...keys } = item;
      for (const key of placeKeys(item)) keys[key] = nameOf(keys[key]);
      return { ...keys, name: item.name?.trim(), [this.isArea ? "metres" : "points"]: points };
    };
    const [crop] = this.ofKind("crop"),
      [ground] = this.ofKind("ground"),
      [first, second] = crop?.points ?? [];
    return {
      ...Object.fromEntries(LISTS.map((kind) => [kind, this.ofKind(kind).map(table)])),
      arms: this.armsIn(this.items).map(nameOf),
      ignore: this.ofKind("ignore").map(({ points }) => points),
      crop: crop ? [Math.min, Math.max].flatMap((end) => [0, 1].map((axis) => end(first[axis], second[axis]))) : null,
      ground: ground ? table(ground) : null,
    };
  }

  // For each list, where each of its items is among those that are saved, so that it keeps its comments in the file.
  origins() {
    const ids = (kind, items) => (kind === "arms" ? this.armsIn(items) : this.ofKind(kind, items).map(({ id }) => id));
    const indices = (now, saved) => now.map((id) => (saved.includes(id) ? saved.indexOf(id) : null));
    return Object.fromEntries(
      [...LISTS, "ignore", "arms"].map((kind) => [kind, indices(ids(kind, this.items), ids(kind, this.saved))]),
    );
  }

  armsIn = (items) => this.ofKind("arms", items)[0]?.arms ?? [];
}
