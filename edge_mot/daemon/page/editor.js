// Editing one camera or area. The daemon checks each change as it is made, and Save writes them all to the site's config.
import { explain, post } from "./api.js";
import { element, setChildren, setText } from "./dom.js";
import { Draft, LEAST_POINTS, itemsOf } from "./draft.js";
import { listenForGestures } from "./gestures.js";
import { Inspector } from "./inspector.js";
import { inPageWords } from "./mistakes.js";
import { drawOverlay, middleOf, titleOf } from "./overlay.js";

const AREA_KINDS = {
  line: "Line",
  zone: "Zone",
  movement: "Movement",
  arms: "Junction: all movements",
  alert: "Alert",
};
const KINDS = {
  area: AREA_KINDS,
  camera: { ...AREA_KINDS, ground: "Ground, for speeds", ignore: "Part to ignore", crop: "Crop" },
};
const CHECK_AFTER_MS = 200;

export class Editor {
  // `kind` is "camera" or "area". Its `surface` is a picture or a map, with an `aspect`, `toStage` and `fromStage`.
  constructor(card, kind, surface) {
    Object.assign(this, { card, kind, surface, draft: null });
    const $ = (this.$ = (selector) => card.querySelector(selector));
    this.inspector = new Inspector($(".inspector"), this);
    listenForGestures($(".stage"), this);
    $(".add").append(
      ...[["", "Add…"], ...Object.entries(KINDS[kind])].map(([value, textContent]) =>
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
    return Boolean(this.draft && (this.draft.isChanged || this.unanswered));
  }

  get selected() {
    return this.draft?.find(this.selectedId);
  }

  // The index of the marked point. Until one is chosen, it is one whose removal would not shorten a line.
  get point() {
    const count = this.selected?.points?.length;
    return this.chosenPoint < count ? this.chosenPoint : count - (this.selected?.kind === "line" && count > 2 ? 2 : 1);
  }

  headcountsAt(line) {
    return this.site.headcounts
      .filter(({ doors }) => doors.includes(`${this.place.name}/${line}`))
      .map(({ name }) => name);
  }

  hasTotals(kind, name) {
    return [...this.place.measures, ...this.place.former].some(
      (measure) => measure.kind === kind && measure.name === name,
    );
  }

  // Takes the camera or area as the daemon has it now. Work in hand is left as it is.
  follow(site, place) {
    const isNew = place.revision !== this.place?.revision;
    Object.assign(this, { site, place });
    this.$(".edit").hidden = !site.may_edit || Boolean(this.draft);
    if (isNew && !this.draft) this.draw();
  }

  open() {
    const { tables, revision } = this.place;
    Object.assign(this, { draft: new Draft(tables, this.kind === "area"), revision, unanswered: null });
    Object.assign(this, { mistakes: [], message: "", ground: null, chosenPoint: undefined });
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
    if (item.id === this.selectedId && (point ?? this.point) === this.point) return;
    Object.assign(this, { selectedId: item.id, chosenPoint: point });
    this.draw();
  }

  add(kind) {
    this.$(".add").value = "";
    const item = this.draft.add(
      kind,
      [...this.place.measures, ...this.place.former].map(({ name }) => name),
      this.surface.fromStage,
    );
    Object.assign(this, { selectedId: item.id, chosenPoint: undefined });
    this.changed();
  }

  remove() {
    this.draft.remove(this.selected);
    this.changed();
    this.$(".undo").focus({ preventScroll: true });
  }

  // Halfway along the longest edge, or for the ground in the middle.
  addPoint() {
    const { kind, points, metres } = this.selected,
      { aspect, toStage, fromStage } = this.surface,
      shown = points.map(toStage);
    const edges = shown
      .map((point, index) => [point, shown[(index + 1) % shown.length]])
      .slice(0, kind === "line" ? -1 : undefined);
    const lengths = edges.map(([a, b]) => Math.hypot((a[0] - b[0]) * aspect, a[1] - b[1]));
    const index = (this.chosenPoint = metres ? points.length : lengths.indexOf(Math.max(...lengths)) + 1);
    const added = fromStage(middleOf(metres ? [middleOf(shown), shown[0]] : edges[index - 1]));
    this.change(() => [points.splice(index, 0, added), metres?.push([null, null])]);
  }

  removePoint() {
    const { kind, points, metres } = this.selected,
      index = this.point;
    if (!(points.length > LEAST_POINTS[kind])) return;
    this.chosenPoint = undefined;
    this.change(() => [points, metres].forEach((list) => list?.splice(index, 1)));
  }

  flip() {
    this.chosenPoint = this.selected.points.length - 1 - this.point;
    this.change(() => this.draft.flip(this.selected));
  }

  move(item, points, gesture) {
    this.change(() => this.draft.move(item, points), gesture);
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
    const { draft, revision } = this;
    return structuredClone({
      [this.kind]: this.place.name,
      revision,
      tables: draft.tables(),
      origins: draft.origins(),
    });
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
      // If the last Save arrived, this tells which revision it made. If it was refused, so may this one be.
      if (this.unanswered) await this.send(this.unanswered).catch((error) => this.unanswered && Promise.reject(error));
      await this.send({ request: this.request, items: structuredClone(this.draft.items) });
      this.mistakes = [];
      this.message = "Saved. It counts from now on.";
    } catch (error) {
      this.mistakes = error.answer?.mistakes ?? this.mistakes;
      this.message = this.unanswered ? "The daemon did not answer: press Save again." : `Not saved: ${explain(error)}.`;
      this.selectedId = (this.draft.items.find((item) => this.mistakesOf(item).length) ?? this.selected)?.id;
    }
    this.card.inert = false;
    this.draw();
    this.$(this.isUnsaved ? ".save" : ".close").focus({ preventScroll: true });
  }

  async send(saving) {
    this.unanswered = saving;
    const answer = await post("api/save", saving.request).catch((error) => {
      if (error.status < 500) this.unanswered = null; // A proxy's error, too, leaves it open whether it was saved.
      throw error;
    });
    Object.assign(this, { place: { ...this.place, ...answer }, revision: answer.revision, unanswered: null });
    this.draft.markSaved(saving.items);
  }

  // Each is "ITEM.KEY: text" or "ITEM: text".
  mistakesOf(item) {
    const start = this.draft.keyOf(item);
    return this.mistakes.flatMap((mistake) => {
      const match = mistake.startsWith(start) && /^(?:\.(\w+))?(?:\[\d+\])*: (.*)/s.exec(mistake.slice(start.length));
      return match ? [{ key: match[1], text: inPageWords(match[2], item), mistake }] : [];
    });
  }

  draw() {
    const { $, draft, selected } = this,
      { aspect, toStage } = this.surface;
    if (!this.place) return;
    this.card.classList.toggle("editing", Boolean(draft));
    $(".tools").hidden = $(".panel").hidden = $(".close").hidden = !draft;
    if (!draft)
      return drawOverlay($(".stage"), itemsOf(this.place.tables, this.kind === "area"), aspect, null, toStage);
    const styleOf = (item) =>
      `${draft.isUnsaved(item) ? "unsaved" : ""} ${this.mistakesOf(item).length ? "wrong" : ""}`.trim();
    const editing = { selected, point: this.point, grid: this.ground?.grid ?? [], styleOf };
    drawOverlay($(".stage"), draft.items, aspect, editing, toStage);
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
    $(".save").disabled = !this.isUnsaved;
    const state = this.isUnsaved
      ? "Not saved yet: it still counts as it did."
      : draft.items.length
        ? ""
        : "Add a line or a zone.";
    setText($(".progress"), this.message || state);
    $(".progress").classList.toggle("unsaved", this.isUnsaved);
    setChildren($(".other-mistakes"), this.otherMistakes(), "li", setText);
  }

  // Those that the chosen item's form does not show.
  otherMistakes() {
    const owned = this.draft.items.flatMap((item) => this.mistakesOf(item).map((mistake) => ({ ...mistake, item })));
    const loose = this.mistakes.filter((text) => !owned.some(({ mistake }) => mistake === text));
    return [
      ...owned.filter(({ item }) => item !== this.selected).map(({ item, text }) => `${titleOf(item)}: ${text}`),
      ...loose.map((text) => inPageWords(text.replace(/^[\w.]+(\[.*?\][\w.]*)*: /, ""))),
    ];
  }
}
