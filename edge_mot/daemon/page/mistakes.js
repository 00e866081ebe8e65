// The daemon words a mistake for somebody who edits the file. These are the same mistakes for somebody who draws.

const REWORDINGS = [
  [
    /^it lies wholly outside the camera's crop.*/,
    "it is outside the crop, and would count nothing. Move it, or the crop",
  ],
  [
    /^it lies wholly in what the camera ignores.*/,
    "it is in a part to ignore, and would count nothing. Move one of them",
  ],
  [/^a line needs.*/, "two of its points are in the same place. Drag them apart"],
  [/^the line crosses.*/, "the line crosses itself. Move a point, or remove one"],
  [/^the polygon's edges cross.*/, "its edges cross. Move a corner, or remove one"],
  [/^a polygon needs.*/, "its corners are in a row. Drag one aside"],
  [/^write \[left, top.*/, "it has no width or no height. Drag its corners apart"],
  [/^give a zone with.*/, "at a zone, give one limit. At a line, give a speed, the wrong way, or both"],
  [/^speeds need.*/, "speeds need the ground. Choose it from Add"],
  [/^name two lines.*/, "tick two or more"],
  [/^the order is crossed.*/, "the metres do not fit the points. Check each point's x and y"],
  [/^(area\[.*\]) needs it.*/, "$1 needs this camera's ground, so it cannot be removed"],
  [/^the list is empty.*/, "name a class, or write all"],
  [/^it must be a valid integer.*/, "give a whole number"],
  [/^it must be a valid number.*/, "give a number"],
  [/; add it to .*classes$/, ""],
  [/\b(camera|area|headcount)\[(.*?)\]/g, "the $1 “$2”"],
  [/(?<!\w)'(.*?)'(?!\w)/g, "“$1”"],
];

export function inPageWords(text, item) {
  if (item?.metres?.flat().some((metres) => typeof metres !== "number"))
    return "Give x and y for every point, in metres.";
  const said = REWORDINGS.reduce((text, [pattern, words]) => text.replace(pattern, words), text);
  return said[0].toUpperCase() + said.slice(1) + (/[.?]$/.test(said) ? "" : ".");
}
