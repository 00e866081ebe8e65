// The form of the item that is chosen. It is made anew only when its fields change, so that typing is not disturbed.
import { element, setText } from "./dom.js";
import { LEAST_POINTS } from "./draft.js";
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
};

export class Inspector {
  constructor(parent, editor) {
    Object.assign(this, { parent, editor });
  }

  show(item, mistakes, fit) {
    const layout = item && [item.points?.length, "zone" in item].join();
    if (item !== this.item || layout !== this.layout) {
      const focused = this.parent.contains(document.activeElement) && document.activeElement.name;
      Object.assign(this, { item, layout });
      this.parent.replaceChildren(...(item ? this.parts(item) : []));
      if (focused) this.parent.querySelector(`[name="${focused}"]`)?.focus();
    }
    if (!item) return;
    const notes = [...this.parent.querySelectorAll(".mistake")],
      home = (key) => notes.find((note) => note.key === key) ?? notes.at(-1);
    for (const note of notes)
      setText(
        note,
        mistakes
          .filter(({ key }) => home(key) === note)
          .map(({ text }) => inPlainWords(item, text))
          .join(". "),
      );
    setText(this.parent.querySelector(".consequence"), this.consequences(item).join(" "));
    setText(this.parent.querySelector(".fit"), item.kind === "ground" ? (fit ?? "") : "");
  }

  consequences(item) {
    const before = this.editor.draft.asSaved(item),
      said = [],
      name = item.name?.trim();
    if (name && before?.name !== name) {
      const had = this.editor.hasTotals(item.kind, name);
      if (had) said.push(`“${name}” has had totals, and they will go on from there.`);
      else if (before) said.push("Totals start again from 0 under the new name.");
      if (before) said.push(`Those of “${before.name}” stay in the history, under that name.`);
    }
    if (before && item.kind === "line" && isReversed(before.points, item.points))
      said.push("In and out swap from now on. Earlier counts stay as they are.");
    const needing = this.editor.draft.dependents(item).map(titleOf);
    return needing.length ? [...said, `Removing it also removes ${needing.join(", ")}.`] : said;
  }

  parts(item) {
    const { editor } = this,
      button = (name, textContent, onclick, disabled = false) =>
        element("button", { name, textContent, onclick, disabled });
    const buttons = [];
    if (item.kind === "line") buttons.push(button("flip", "Flip", () => editor.change(() => item.points.reverse())));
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
      element("div", { className: "fields" }, ...this.fields(item)),
      element("p", { className: "mistake", role: "alert" }),
      element("p", { className: "consequence" }),
      element("p", { className: "fit" }),
      element(
        "div",
        { className: "buttons" },
        ...buttons,
        button("remove", "Remove", () => editor.remove()),
      ),
      element("p", { className: "quiet", textContent: HINTS[item.kind] }),
    ];
  }

  fields(item) {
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
    const places = this.editor.draft.places.map((place) => [place.id, `${place.kind} ${titleOf(place)}`]);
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
      choice("A box stands at its", "anchor", [
        ["", "default"],
        ["bottom", "bottom"],
        ["centre", "centre"],
        ["top", "top"],
      ]),
    ];
    const moveAlert = (id) => {
      const { kind } = this.editor.draft.find(+id);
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

  field(title, key, input, set) {
    input.name = key;
    input[input.tagName === "SELECT" ? "onchange" : "oninput"] = () =>
      this.editor.change(() => set(input.value), input.tagName === "SELECT" ? null : input);
    return element("label", {}, title, input, element("span", { className: "mistake", role: "alert", key }));
  }
}

function isReversed(before, after) {
  const way = (points) => [0, 1].map((axis) => points.at(-1)[axis] - points[0][axis]),
    [a, b] = [way(before), way(after)];
  return a[0] * b[0] + a[1] * b[1] < 0;
}

// With either decimal mark. What is no number is sent as it is, for the daemon to say so.
function numberIn(typed) {
  const number = +typed.replace(",", ".");
  return typed.trim() ? (Number.isFinite(number) ? number : typed) : undefined;
}

// Two of the daemon's messages are about keys of a file, which this form does not show.
function inPlainWords(item, text) {
  if (item.metres?.flat().some((metres) => typeof metres !== "number"))
    return "Give x and y for every point, in metres";
  return text.startsWith("give a zone with") ? HINTS.alert : text;
}
