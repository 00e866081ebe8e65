// Editing one camera. The daemon checks each change as it is made, and Save writes them all to the site's config.
import { explain, post } from "./api.js";
import { element, setChildren, setText } from "./dom.js";
import { Draft, LEAST_POINTS, itemsOf } from "./draft.js";
import { listenForGestures } from "./gestures.js";
import { Inspector } from "./inspector.js";
import { drawOverlay, middleOf, titleOf } from "./overlay.js";

const KINDS = {
  line: "Line",
  zone: "Zone",
  movement: "Movement",
  alert: "Alert",
  ground: "Ground, for speeds",
  ignore: "Part to ignore",
  crop: "Crop",
};
const CHECK_AFTER_MS = 200;

export class Editor {
  constructor(card, picture) {
    Object.assign(this, { card, picture, draft: null });
    const $ = (this.$ = (selector) => card.querySelector(selector));
    this.inspector = new Inspector($(".inspector"), this);
    listenForGestures($(".stage"), this);
    $(".add").append(
      ...[["", "Add…"], ...Object.entries(KINDS)].map(([value, textContent]) =>
        element("option", { value, textContent }),
      ),
    );
    $(".add").onchange = () => this.add($(".add").value);
    $(".add").onkeydown = (event) => {
      if (!event.key.startsWith("Arrow")) return;
      event.preventDefault(); // On a closed list, each arrow would choose, and so add, the next kind.
      event.target.showPicker?.();
    };
    $(".edit").onclick = () => this.open();
    $(".close").onclick = () => this.close();
    $(".save").onclick = () => this.save();
    $(".undo").onclick = () => this.changed(this.draft.undo());
    $(".redo").onclick = () => this.changed(this.draft.redo());
    card.onkeydown = (event) => {
      if (!this.draft || !(event.ctrlKey || event.metaKey) || event.key.toLowerCase() !== "z") return;
      event.preventDefault();
      $(event.shiftKey ? ".redo" : ".undo").click();
    };
  }

  get isUnsaved() {
    return Boolean(this.draft?.isChanged);
  }

  get selected() {
    return this.draft?.find(this.selectedId);
  }

  hasTotals(kind, name) {
    return [...this.camera.measures, ...this.camera.former].some(
      (measure) => measure.kind === kind && measure.name === name,
    );
  }

  // Takes the camera as the daemon has it now. Work in hand is left as it is.
  follow(camera, mayEdit) {
    const isNew = camera.revision !== this.camera?.revision;
    this.camera = camera;
    this.$(".edit").hidden = !mayEdit || Boolean(this.draft);
    if (isNew && !this.draft) this.draw();
  }

  open() {
    const { tables, revision } = this.camera;
    Object.assign(this, { draft: new Draft(tables), revision, mistakes: [], message: "", ground: null });
    this.check();
    this.selectedId = this.draft.items[0]?.id;
    this.draw();
    this.card.scrollIntoView();
    this.$(".add").focus({ preventScroll: true });
  }

  close() {
    if (this.isUnsaved && !confirm("Discard the changes that are not saved?")) return;
    this.draft = null;
    this.draw();
    this.$(".edit").hidden = false;
    this.$(".edit").focus();
  }

  select(item, point) {
    if (item.id === this.selectedId && point === this.point) return;
    Object.assign(this, { selectedId: item.id, point });
    this.draw();
  }

  add(kind) {
    this.$(".add").value = "";
    const item = this.draft.add(
      kind,
      [...this.camera.measures, ...this.camera.former].map(({ name }) => name),
    );
    Object.assign(this, { selectedId: item.id, point: undefined });
    this.changed();
  }

  remove() {
    this.draft.remove(this.selected);
    this.changed();
    this.$(".undo").focus({ preventScroll: true });
  }

  // Halfway along the longest edge, or for the ground in the middle.
  addPoint() {
    const { kind, points, metres } = this.selected;
    const edges = points
      .map((point, index) => [point, points[(index + 1) % points.length]])
      .slice(0, kind === "line" ? -1 : undefined);
    const lengths = edges.map(([a, b]) => Math.hypot((a[0] - b[0]) * this.picture.aspect, a[1] - b[1]));
    this.point = metres ? points.length : lengths.indexOf(Math.max(...lengths)) + 1;
    const added = (metres ? middleOf([middleOf(points), points[0]]) : middleOf(edges[this.point - 1])).map(
      (x) => +x.toFixed(4),
    );
    this.change(() => [points.splice(this.point, 0, added), metres?.push([null, null])]);
  }

  removePoint() {
    const { kind, points, metres } = this.selected,
      index = this.point ?? points.length - 1;
    if (!(points.length > LEAST_POINTS[kind])) return;
    this.point = undefined;
    this.change(() => [points, metres].forEach((list) => list?.splice(index, 1)));
  }

  change(apply, gesture) {
    this.draft.remember(gesture);
    apply();
    this.changed();
  }

  changed() {
    this.message = "";
    this.draw();
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.check(), CHECK_AFTER_MS);
  }

  get request() {
    return { camera: this.camera.name, revision: this.revision, tables: this.draft.tables() };
  }

  async check() {
    if (!this.draft) return;
    const sent = this.request,
      answer = await post("api/check", sent).catch(() => null);
    if (answer && this.draft && JSON.stringify(sent) === JSON.stringify(this.request)) {
      Object.assign(this, { mistakes: answer.mistakes, ground: answer.ground });
      this.draw();
    }
  }

  async save() {
    this.card.inert = true; // A change made meanwhile would be lost.
    this.message = "Saving…";
    this.draw();
    try {
      this.camera = { ...this.camera, ...(await post("api/save", this.request)) };
      this.revision = this.camera.revision;
      this.draft.markSaved();
      this.mistakes = [];
      this.message = "Saved. It counts from now on.";
    } catch (error) {
      this.mistakes = error.answer?.mistakes ?? this.mistakes;
      this.message = error.status ? `Not saved: ${explain(error)}.` : "The daemon did not answer: press Save again.";
      this.selectedId = (this.draft.items.find((item) => this.mistakesOf(item).length) ?? this.selected)?.id;
    }
    this.card.inert = false;
    this.draw();
    this.$(this.isUnsaved ? ".save" : ".close").focus({ preventScroll: true });
  }

  // Each is "ITEM.KEY: text" or "ITEM: text".
  mistakesOf(item) {
    const start = this.draft.keyOf(item);
    return this.mistakes.flatMap((mistake) => {
      const match = mistake.startsWith(start) && /^(?:\.(\w+))?(?:\[\d+\])*: (.*)/s.exec(mistake.slice(start.length));
      return match ? [{ key: match[1], text: match[2], mistake }] : [];
    });
  }

  draw() {
    const { $, draft, selected } = this;
    if (!this.camera) return;
    this.card.classList.toggle("editing", Boolean(draft));
    this.picture.hasLabels = !draft;
    $(".tools").hidden = $(".panel").hidden = $(".close").hidden = !draft;
    if (!draft) return drawOverlay($(".stage"), itemsOf(this.camera.tables), this.picture.aspect, null);
    const styleOf = (item) =>
      `${draft.isUnsaved(item) ? "unsaved" : ""} ${this.mistakesOf(item).length ? "wrong" : ""}`.trim();
    drawOverlay($(".stage"), draft.items, this.picture.aspect, {
      selected,
      point: this.point,
      grid: this.ground?.grid ?? [],
      styleOf,
    });
    setChildren($(".items"), draft.items, "button", (button, item) => {
      Object.assign(button, {
        className: styleOf(item),
        ariaPressed: String(item === selected),
        onclick: () => this.select(item),
      });
      setText(button, titleOf(item));
    });
    this.inspector.show(selected, selected ? this.mistakesOf(selected) : [], this.ground?.fit);
    for (const option of [...$(".add").options].slice(1)) option.disabled = !draft.canAdd(option.value);
    $(".edit").hidden = true;
    $(".undo").disabled = !draft.past.length;
    $(".redo").disabled = !draft.future.length;
    $(".save").disabled = !draft.isChanged;
    const placed = new Set(draft.items.flatMap((item) => this.mistakesOf(item).map(({ mistake }) => mistake)));
    const state =
      this.message ||
      (draft.isChanged
        ? "Not saved yet: the daemon still counts as it did."
        : draft.items.length
          ? ""
          : "Add a line or a zone.");
    setText($(".progress"), [state, ...this.mistakes.filter((mistake) => !placed.has(mistake))].join(" ").trim());
    $(".progress").classList.toggle("unsaved", draft.isChanged);
  }
}
