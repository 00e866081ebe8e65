// One camera's shapes, movements and alerts while they are edited, with undo.
//
// Each is an item: its table from the config, with a `kind` and an `id`. A movement or an alert holds the IDs of its
// places, not their names, so a rename breaks nothing.
const LISTS = ["line", "zone", "movement", "alert"],
  PLACES = { movement: ["from", "to"], alert: ["line", "zone"] };
const box = (left, top, right, bottom) => [
  [left, top],
  [right, top],
  [right, bottom],
  [left, bottom],
];
const FRESH = {
  line: () => ({
    points: [
      [0.5, 0.15],
      [0.5, 0.85],
    ],
  }),
  zone: () => ({ points: box(0.3, 0.25, 0.7, 0.75) }),
  ignore: () => ({ points: box(0.65, 0.1, 0.95, 0.45) }),
  crop: () => ({
    points: [
      [0.1, 0.1],
      [0.9, 0.9],
    ],
  }),
  ground: () => ({
    points: [
      [0.2, 0.85],
      [0.8, 0.85],
      [0.65, 0.35],
      [0.35, 0.35],
    ],
    metres: [
      [0, 0],
      [null, 0],
      [null, null],
      [0, null],
    ],
  }),
  movement: (places) => ({ from: places[0].id, to: places.at(-1).id }),
  alert: ([{ kind, id }]) => (kind === "zone" ? { zone: id, occupancy_above: 4 } : { line: id, direction: "out" }),
};
export const LEAST_POINTS = { line: 2, zone: 3, ignore: 3, ground: 4 };

export function itemsOf(tables) {
  const listed = (kind) => (tables[kind] ?? []).map((table) => ({ ...table, kind }));
  const items = structuredClone([
    ...LISTS.flatMap(listed),
    ...(tables.ignore ?? []).map((points) => ({ kind: "ignore", points })),
    ...(tables.crop ? [{ kind: "crop", points: [tables.crop.slice(0, 2), tables.crop.slice(2)] }] : []),
    ...(tables.ground ? [{ ...tables.ground, kind: "ground" }] : []),
  ]).map((item, id) => ({ ...item, id }));
  for (const item of items) {
    for (const key of (PLACES[item.kind] ?? []).filter((key) => key in item)) {
      const kinds = item.kind === "alert" ? [key] : ["line", "zone"];
      item[key] = items.find(({ kind, name }) => kinds.includes(kind) && name === item[key]).id;
    }
  }
  return items;
}

export class Draft {
  constructor(tables) {
    Object.assign(this, { saved: itemsOf(tables), items: itemsOf(tables), past: [], future: [] });
    this.nextId = this.items.length;
  }

  get isChanged() {
    return JSON.stringify(this.items) !== JSON.stringify(this.saved);
  }

  get places() {
    return this.items.filter(({ kind }) => kind === "line" || kind === "zone");
  }

  find = (id) => this.items.find((item) => item.id === id);
  asSaved = (item) => this.saved.find(({ id }) => id === item.id);
  isUnsaved = (item) => JSON.stringify(item) !== JSON.stringify(this.asSaved(item));
  ofKind = (kind) => this.items.filter((item) => item.kind === kind);

  // Call it before a change. Changes of one `gesture`, such as a drag or a typed word, are undone together.
  remember(gesture = null) {
    if (!gesture || gesture !== this.gesture) this.past.push(structuredClone(this.items));
    Object.assign(this, { gesture, future: [] });
  }

  markSaved() {
    Object.assign(this, { saved: structuredClone(this.items), gesture: null });
  }

  undo = () => this.step(this.past, this.future);
  redo = () => this.step(this.future, this.past);

  step(from, to) {
    if (!from.length) return;
    to.push(this.items);
    Object.assign(this, { items: from.pop(), gesture: null });
  }

  canAdd(kind) {
    if (kind in PLACES) return this.places.length > 0;
    return !(["crop", "ground"].includes(kind) && this.ofKind(kind).length);
  }

  // A name that has had totals is not offered again, since they would go on.
  add(kind, takenNames) {
    this.remember();
    const item = { ...FRESH[kind](this.places), kind, id: this.nextId++ };
    if (LISTS.includes(kind)) {
      const taken = new Set([...takenNames, ...this.items.map(({ name }) => name)]);
      for (let number = 1; !item.name || taken.has(item.name); number++) item.name = `${kind} ${number}`;
    }
    const offset = 0.06 * (this.ofKind(kind).length % 5); // So that it hides no earlier one.
    if (item.points) item.points = item.points.map(([x, y]) => [+(x - offset).toFixed(3), y]);
    this.items.push(item);
    return item;
  }

  // The movements and alerts that need it go too.
  remove(gone) {
    this.remember();
    this.items = this.items.filter((item) => item !== gone && !this.dependents(gone).includes(item));
  }

  dependents = (place) => this.items.filter((item) => PLACES[item.kind]?.some((key) => item[key] === place.id));

  // How the daemon names an item in a mistake.
  keyOf(item) {
    const number = this.ofKind(item.kind).indexOf(item) + 1,
      name = item.name?.trim();
    if (item.kind === "crop" || item.kind === "ground") return item.kind;
    return `${item.kind}[${name && !/[\p{C}\p{Zl}\p{Zp}]|[^\S ]/u.test(name) ? name : number}]`;
  }

  tables() {
    const table = ({ kind, id, ...keys }) => {
      for (const key of (PLACES[kind] ?? []).filter((key) => key in keys)) keys[key] = this.find(keys[key]).name.trim();
      return "name" in keys ? { ...keys, name: keys.name.trim() } : keys;
    };
    const [crop] = this.ofKind("crop"),
      [ground] = this.ofKind("ground"),
      [first, second] = crop?.points ?? [];
    return {
      ...Object.fromEntries(LISTS.map((kind) => [kind, this.ofKind(kind).map(table)])),
      ignore: this.ofKind("ignore").map(({ points }) => points),
      crop: crop ? [Math.min, Math.max].flatMap((end) => [0, 1].map((axis) => end(first[axis], second[axis]))) : null,
      ground: ground ? table(ground) : null,
    };
  }
}
