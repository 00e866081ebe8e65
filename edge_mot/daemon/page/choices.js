// A form that chooses what to show, over a range of days. What the user has chosen lasts until the tab is closed.
import { element, setOptions } from "./dom.js";

const DAY_MS = 86400000,
  EARLIEST = "1970-01-02",
  LATEST = "2999-12-31";
// Each value is how many days ago the range begins and ends.
const RANGES = Object.entries({
  "0,0": "Today",
  "1,1": "Yesterday",
  "6,0": "7 days",
  "29,0": "30 days",
  "364,0": "A year",
});

const daysAfter = (date, days) => new Date(Date.parse(date) + days * DAY_MS).toISOString().slice(0, 10);

export function dateFields(title, moreRanges = []) {
  const range = element("select", { name: "range" }),
    date = (name) => element("input", { name, type: "date", min: EARLIEST, max: LATEST });
  setOptions(range, [...RANGES, ["", "Other"], ...moreRanges]);
  range.selectedIndex = 0;
  return [
    element("label", {}, title, range),
    element("label", {}, "From", date("first")),
    element("label", {}, "To", date("last")),
  ];
}

export class Choices {
  constructor(form, key, onChange) {
    const fields = (this.fields = form.elements);
    const chosen = (this.chosen = JSON.parse(sessionStorage.getItem(key)) ?? {});
    for (const name of ["range", "first", "last"].filter((name) => name in chosen)) fields[name].value = chosen[name];
    form.onsubmit = (event) => event.preventDefault();
    form.oninput = form.onchange = ({ target }) => {
      if (target.type === "date") fields.range.value = "";
      for (const { name, value } of [target, fields.range, fields.first, fields.last]) chosen[name] = value;
      onChange(target);
      sessionStorage.setItem(key, JSON.stringify(chosen));
    };
  }

  // Gives a list its options, as pairs of a value and its text. The user's choice comes back whenever it is among them.
  offer(name, options, otherwise = options[0]?.[0]) {
    const select = this.fields[name],
      value = options.some(([value]) => value === this.chosen[name]) ? this.chosen[name] : otherwise;
    setOptions(select, options);
    if (select.value !== value) select.value = value;
    return value;
  }

  // `until` is the day after the `last`. A date that is missing, or half typed, is taken to be the other one.
  dates(now) {
    const { range, first, last } = this.fields,
      today = now.slice(0, 10);
    if (range.value === "none") return null;
    for (const [end, back] of range.value ? range.value.split(",").entries() : []) {
      const [field, date] = [[first, last][end], daysAfter(today, -back)];
      if (field.value !== date) field.value = date;
    }
    const given = [first, last].filter((field) => field.value && field.validity.valid).map(({ value }) => value);
    const [since = today, end = since] = given.sort();
    const days = (Date.parse(end) - Date.parse(since)) / DAY_MS + 1;
    return { since, last: end, until: daysAfter(end, 1), days, isWhole: given.length === 2 };
  }
}
