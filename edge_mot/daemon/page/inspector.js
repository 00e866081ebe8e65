// The form of the item that is chosen. It is made anew only when its fields change, so that typing is not disturbed.
import { element, setText } from "./dom.js";
import { LEAST_POINTS, isReversed } from "./draft.js";
import { titleOf } from "./overlay.js";

const HINTS = {
  line: "Drag the points, or the name. The arrow points the way that counts as in.",
  zone: "Drag the corners, or the name. An object is inside when it stands inside.",
  ignore: "Whatever stands here is not tracked.",
  crop: "The detector sees only this part, and so finds smaller objects in it.",
  ground:
    "Drag each point onto a mark on the ground, and give the mark's place in metres, on any axes. The grid should then lie flat.",
  movement: "It counts those who pass the first place, and then the second.",
  alert: "At a zone, give one limit. At a line, give a speed, the wrong way, or both.",
  arms: "Tick the line or zone across each arm. Every movement from one to another is counted, as “A to B”.",
};

const ANCHORS = [["", "default"], ...["bottom", "centre", "top"].map((word) => [word, word])];

export class Inspector {
  constructor(parent, editor) {
    Object.assign(this, { parent, editor });
  }

  show(item, mistakes, fit) {
    const layout = item && [item.points?.length, "zone" in item, this.editor.draft.isArea && this.editor.point].join();
    if (item !== this.item || layout !== this.layout) {
      const focused = this.parent.contains(document.activeElement) && document.activeElement.name;
      Object.assign(this, { item, layout });
      this.parent.replaceChildren(...(item ? this.parts(item) : []));
      if (focused) this.parent.querySelector(`[name="${focused}"]`)?.focus();
    }
    if (!item) return;
    for (const input of this.parent.querySelectorAll("input"))
      if (input.read && input !== document.activeElement) input.value = input.read();
    const notes = [...this.parent.querySelectorAll(".mistake")],
      home = (key) => notes.find((note) => note.key === key) ?? notes.at(-1);
    for (const note of notes)
      setText(
        note,
        mistakes
          .filter(({ key }) => home(key) === note)
          .map(({ text }) => text)
          .join(" "),
      );
    setText(this.parent.querySelector(".consequence"), this.consequences(item).join(" "));
    setText(this.parent.querySelector(".fit"), item.kind === "ground" ? (fit ?? "") : "");
  }

  consequences(item) {
    const { draft } = this.editor,
      before = draft.asSaved(item),
      said = [],
      name = item.name?.trim();
    if (name && before?.name !== name) {
      const had = this.editor.hasTotals(item.kind, name);
      if (had) said.push(`“${name}” has had totals, and they will go on from there.`);
      else if (before) said.push("Totals start again from 0 under the new name.");
      if (before) said.push(`Those of “${before.name}” stay in the history, under that name.`);
    }
    const headcounts = before && item.kind === "line" ? this.editor.headcountsAt(before.name) : [];
    const needing = draft.dependents(item).map(titleOf);
    if (before && item.kind === "line" && isReversed(before.points, item.points)) {
      said.push("In and out swap from now on. Earlier counts stay as they are.");
      if (draft.dependents(item).some(({ direction }) => direction))
        said.push("Its alerts watch the same way as before.");
      for (const name of headcounts)
        said.push(`The arrow is the way into “${name}”: correct that headcount after saving.`);
    }
    if (needing.length) said.push(`Removing it also removes ${needing.join(", ")}.`);
    for (const name of headcounts) said.push(`It is a door of “${name}”, and stays one until it is removed.`);
    return said;
  }

  parts(item) {
    const { editor } = this,
      button = (name, textContent, onclick, disabled = false) =>
        element("button", { name, textContent, onclick, disabled });
    const buttons = [];
    if (item.kind === "line") buttons.push(button("flip", "Flip", () => editor.flip()));
    if (item.kind in LEAST_POINTS) {
      buttons.push(button("add-point", "Add point", () => editor.addPoint()));
      buttons.push(
        button(
          "remove-point",
          "Remove point",
          () => editor.removePoint(),
          item.points.length <= LEAST_POINTS[item.kind],
        ),
      );
    }
    return [
      // The buttons are above all that comes and goes, so that none moves from under a finger.
      element(
        "div",
        { className: "buttons" },
        ...buttons,
        button("remove", "Remove", () => editor.remove()),
      ),
      element("div", { className: "fields" }, ...this.fields(item)),
      element("p", { className: "mistake", role: "alert" }),
      element("p", { className: "consequence" }),
      element("p", { className: "fit" }),
      element("p", { className: "quiet", textContent: HINTS[item.kind] }),
    ];
  }

  fields(item) {
    const { draft } = this.editor;
    const store = (key) => (value) => (value === undefined ? delete item[key] : (item[key] = value));
    const text = (title, key, shown, read) =>
      this.field(title, key, element("input", { value: shown }), (typed) => store(key)(read(typed)));
    const number = (title, key, value = item[key], set = store(key)) =>
      this.field(
        title,
        key,
        element("input", { inputMode: item.metres ? "text" : "decimal", value: value ?? "" }),
        (typed) => set(numberIn(typed)),
      );
    const choice = (
      title,
      key,
      choices,
      value = item[key] ?? "",
      set = (chosen) => store(key)(chosen || undefined),
    ) => {
      const select = element(
        "select",
        {},
        ...choices.map(([value, textContent]) => element("option", { value, textContent })),
      );
      return this.field(title, key, Object.assign(select, { value }), set);
    };
    const places = draft.places.map((place) => [place.id, `${place.kind} ${titleOf(place)}`]);
    const name = () => text("Name", "name", item.name, (typed) => typed);
    const shape = () => [
      name(),
      text("Classes (or all)", "classes", item.classes?.join(", ") ?? "", (typed) =>
        !/^(all)?$/i.test(typed.trim())
          ? typed
              .split(",")
              .map((part) => part.trim())
              .filter(Boolean)
          : undefined,
      ),
      ...(draft.isArea ? this.coordinates(item) : [choice("A box stands at its", "anchor", ANCHORS)]),
    ];
    const moveAlert = (id) => {
      const { kind } = draft.find(+id);
      if (!(kind in item))
        for (const key of ["line", "zone", "occupancy_above", "dwell_above", "speed_above", "direction", "for_seconds"])
          delete item[key];
      item[kind] = +id;
    };
    const limits = () =>
      "zone" in item
        ? [
            number("More inside than", "occupancy_above"),
            number("Or stays over, s", "dwell_above"),
            number("For at least, s", "for_seconds"),
          ]
        : [
            number("Faster than, km/h", "speed_above"),
            choice("Going", "direction", [
              ["", "either way"],
              ["in", "in"],
              ["out", "out"],
            ]),
            number("Stays raised for, s", "for_seconds"),
          ];
    const byKind = {
      line: shape,
      zone: () => [...shape(), number("Least stay, s", "min_dwell")],
      movement: () => [
        name(),
        ...[
          ["From", "from"],
          ["To", "to"],
        ].map(([title, key]) => choice(title, key, places, item[key], (id) => (item[key] = +id))),
      ],
      alert: () => [name(), choice("At", "place", places, item.zone ?? item.line, moveAlert), ...limits()],
      arms: () => draft.shapes.map((shape) => this.arm(item, shape)),
      ground: () =>
        item.metres.flatMap((pair, index) =>
          ["x", "y"].map((axis, place) =>
            number(
              `Point ${index + 1}: ${axis}, m`,
              `${axis}${index + 1}`,
              pair[place],
              (value) => (pair[place] = value ?? null),
            ),
          ),
        ),
    };
    return byKind[item.kind]?.() ?? [];
  }

  // Those of the marked point of an area's shape, which follow it as it is dragged.
  coordinates(item) {
    const index = this.editor.point;
    return ["x", "y"].map((name, axis) => {
      const input = element("input", { name, read: () => item.points[index][axis] });
      input.oninput = () => {
        const metres = numberIn(input.value);
        if (typeof metres !== "number") return;
        this.editor.move(item, item.points.with(index, item.points[index].with(axis, metres)), input);
      };
      return element("label", {}, `Marked point: ${name}, m`, input);
    });
  }

  arm(junction, shape) {
    const input = element("input", {
      type: "checkbox",
      name: `arm-${shape.id}`,
      checked: junction.arms.includes(shape.id),
    });
    const others = () => junction.arms.filter((id) => id !== shape.id);
    input.onchange = () =>
      this.editor.change(() => (junction.arms = input.checked ? [...others(), shape.id] : others()));
    return element("label", { className: "tick" }, input, `${shape.kind} ${titleOf(shape)}`);
  }

  field(title, key, input, set) {
    input.name = key;
    input[input.tagName === "SELECT" ? "onchange" : "oninput"] = () =>
      this.editor.change(() => set(input.value), input.tagName === "SELECT" ? null : input);
    return element("label", {}, title, input, element("span", { className: "mistake", role: "alert", key }));
  }
}

// With either decimal mark. What is no number is sent as it is, for the daemon to say so.
function numberIn(typed) {
  const number = +typed.replace(",", ".");
  return typed.trim() ? (Number.isFinite(number) ? number : typed) : undefined;
}
