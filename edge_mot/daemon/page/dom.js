// Making and updating elements. Names come from users, so they are only ever set as text.

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// What has not changed is not touched, so that a refresh clears no selection.
export function setText(target, text) {
  if (target.textContent !== String(text)) target.textContent = text;
}

// Gives `parent` a child for each item, and keeps those that it has.
export function setChildren(parent, items, tag, update) {
  while (parent.children.length > items.length) parent.lastElementChild.remove();
  items.forEach((item, index) => update(parent.children[index] ?? parent.appendChild(element(tag)), item));
}

// `choices` are pairs of a value and its text. The chosen one stays so, if it is still there.
export function setOptions(select, choices) {
  const chosen = select.value;
  setChildren(select, choices, "option", (option, [value, text]) => {
    if (option.getAttribute("value") !== value) option.value = value;
    setText(option, text);
  });
  if (select.value !== chosen && choices.some(([value]) => value === chosen)) select.value = chosen;
}

// The daemon writes times on the site's clock, which need not be the browser's.
export function when(time, now) {
  return time.slice(0, 10) === now.slice(0, 10) ? time.slice(11, 19) : time.slice(0, 16).replace("T", " ");
}

// Three significant figures, and at least one decimal.
export const speedText = (kmh) => (kmh == null ? "" : kmh >= 10 ? kmh.toFixed(1) : kmh.toPrecision(3));

export function durationText(seconds) {
  if (seconds == null) return null;
  if (seconds < 99.5) return `${+seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  return seconds < 5970 ? `${+(seconds / 60).toFixed(seconds < 600 ? 1 : 0)} min` : `${+(seconds / 3600).toFixed(1)} h`;
}
