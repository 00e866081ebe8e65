// The page of checks: their list, and the way into each one's tally and sheet. The address says which is shown.
import { explain, get, post, sleep } from "./api.js";
import { Player, clockText } from "./check-player.js";
import { showSheet } from "./check-sheet.js";
import { Tally } from "./check-tally.js";
import { element, setOptions, setText } from "./dom.js";

const $ = (id) => document.getElementById(id);
const player = new Player(),
  tally = new Tally(player);
const startOf = (check) => check.started.slice(0, 19).replace("T", " ");
const go = (view, check, line) => (location.hash = new URLSearchParams({ view, id: check.id, line }));
// What the list's rows were made from, and whether what is shown may yet change.
let listed = null,
  isChanging = true;

// Says why something failed, until the next thing is tried.
async function attempt(work, keepsMessage = false) {
  if (!keepsMessage) setText($("failure"), "");
  try {
    await work();
    return true;
  } catch (error) {
    if (error.status === 401) location.replace("./");
    setText($("failure"), `That failed: ${error.isForUser ? error.message : explain(error)}.`);
    return false;
  }
}

const send = (path, body) => attempt(() => post(`api/checks/${path}`, body).then(show));

async function show() {
  const hash = location.hash,
    chosen = new URLSearchParams(hash.slice(1)),
    all = await get("api/checks");
  if (hash !== location.hash) return;
  const check = all.checks.find((one) => `${one.id}` === chosen.get("id")),
    line = check?.lines.find((one) => one.name === chosen.get("line"));
  const view = !line ? "list" : chosen.get("view") === "sheet" ? "sheet" : "tally";
  for (const id of ["list", "tally", "sheet"]) $(id).hidden = id !== view;
  $("work").hidden = !line;
  $("back").href = line ? "#" : "./";
  setText($("device"), all.device);
  isChanging = !line;
  if (!line) {
    player.close();
    return showList(all);
  }
  setText($("subject"), `${check.camera}, line ${line.name}, from ${startOf(check)}`);
  $("amend").onclick = () => go("tally", check, line.name);
  $("finish").onclick = () => attempt(() => tally.save().then(() => go("sheet", check, line.name)));
  if (view === "tally") tally.open(check, line);
  else {
    const sheet = await get("api/checks/sheet", { id: check.id, line: line.name });
    showSheet(sheet, check, line, player);
    isChanging = !sheet.is_final;
  }
  await player.open(check, line);
}

function showList({ checks, cameras, days, pictures }) {
  setOptions(
    $("new-check").camera,
    cameras.map((name) => [name, name]),
  );
  const hindrance =
    (!days && "Nothing can be recorded until the config has an [evidence] table.") ||
    (pictures === "off" && 'Nothing can be recorded, since the config has pictures = "off".') ||
    (!cameras.length && "No camera has a line yet.");
  $("new-check").hidden = Boolean(hindrance);
  setText($("kept"), hindrance || `A check is kept for ${days} day${days === 1 ? "" : "s"}.`);
  // The rows are made anew only when their buttons change, so that none is taken from under a finger.
  const facts = JSON.stringify(checks.map((check) => [check.id, check.state === "recording", check.tallies]));
  if (facts !== listed) $("checks").replaceChildren(...checks.map(rowOf));
  listed = facts;
  checks.forEach((check, index) => {
    const length = clockText(check.seconds);
    const state = check.state === "recording" ? `recording, ${length} of ${clockText(check.planned)}` : length;
    const ending = check.ending ? `, cut short: ${check.ending}` : "";
    setText($("checks").children[index].firstChild, `${check.camera}, ${startOf(check)}: ${state}${ending}`);
  });
}

function rowOf(check) {
  const button = (className, text, onclick) => element("button", { className, onclick }, text);
  const row = element("div", { className: "buttons" }, element("span", { className: "about" }));
  if (check.state === "recording") row.append(button("stop", "Stop", () => send("stop", { id: check.id })));
  else {
    for (const { name } of check.seconds ? check.lines : []) {
      const [view, word] = Object.hasOwn(check.tallies, name) ? ["sheet", "Result for"] : ["tally", "Tally"];
      row.append(button(`to-${view} primary`, `${word} ${name}`, () => go(view, check, name)));
    }
  }
  const remove = () => confirm("Delete this recording and its tallies?") && send("delete", { id: check.id });
  row.append(button("delete", "Delete", remove));
  return row;
}

$("new-check").onsubmit = (event) => {
  event.preventDefault();
  send("start", { camera: event.target.camera.value, minutes: event.target.minutes.valueAsNumber });
};
$("print").onclick = () => print();
onhashchange = () => {
  player.video.pause();
  attempt(show);
};

for (let hasWorked = true; ; await sleep(1000)) {
  if (isChanging && !document.hidden) hasWorked = await attempt(show, hasWorked);
}
