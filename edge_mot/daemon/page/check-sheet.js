// The result of a check, for the screen and for paper.
import { clockText } from "./check-player.js";
import { classesText } from "./check-tally.js";
import { element, setText } from "./dom.js";

const $ = (id) => document.getElementById(id);
const COLUMNS = ["tallied", "counted", "missed", "extra"];
const titled = (word) => word[0].toUpperCase() + word.slice(1);
// Rounded down, so that 100% means that there was no mistake.
const percent = (share, round = Math.floor) => `${round(+(1000 * share).toFixed(6)) / 10}%`;
let shown = null;

export function showSheet(sheet, check, line, player) {
  $("position").max = check.seconds;
  player.showTicks(sheet.mistakes);
  const facts = JSON.stringify([sheet, check.id, line.name]);
  if (facts === shown) return;
  shown = facts;
  showAccuracy(sheet.both);
  const row = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, `${cell}`)));
  $("figures").replaceChildren(
    row("th", ["", ...COLUMNS.map(titled), "Net"]),
    ...["in", "out", "both"].map((way) => row("td", [titled(way), ...COLUMNS.map((key) => sheet[way][key]), netOf(sheet[way])])),
  );
  const provisional = "A crossing may be counted up to a minute late, so these figures can still change.";
  setText($("provisional"), sheet.is_final ? "" : provisional);
  setText($("untracked"), untrackedText(sheet));
  setText($("mistakes-title"), sheet.mistakes.length ? "Missed and extra crossings" : "");
  $("mistakes").replaceChildren(
    ...sheet.mistakes.map(({ time, kind, direction }) => {
      const text = `${clockText(time)}.${Math.floor(10 * time) % 10} ${kind} ${direction}`;
      return element("button", { className: `${kind} ${direction}`, onclick: () => player.showMoment(time) }, text);
    }),
  );
  const isWhole = sheet.watched > check.seconds - 1;
  const part = `${isWhole ? "all" : `the first ${clockText(sheet.watched)} of`} ${clockText(check.seconds)}`;
  setText(
    $("method"),
    `A person tallied ${part} of a recording, without seeing the counts` +
      `${sheet.is_amended ? ", and changed the tally afterwards" : ""}. The line counts: ${classesText(line)}. ` +
      `A tap and a count match if they go the same way within ${sheet.tolerance} s. Accuracy is the share of matches ` +
      "among matched, missed and extra crossings. Its interval (Wilson's) holds for traffic and light like these.",
  );
}

// How far the count is from the tally, once missed and extra crossings have cancelled out.
function netOf({ tallied, counted }) {
  const off = Math.abs(counted - tallied);
  if (!off) return 0;
  return `${counted > tallied ? "+" : "−"}${tallied ? percent(off / tallied, Math.round) : off}`;
}

function showAccuracy({ accuracy, interval }) {
  if (accuracy === null) return setText($("accuracy"), "Nothing crossed in tracked time, so there is no accuracy to give.");
  $("accuracy").replaceChildren(
    element("b", {}, percent(accuracy)),
    ` accurate, with a 95% interval of ${percent(interval[0])} to ${percent(interval[1], Math.ceil)}.`,
  );
}

function untrackedText({ untracked: { seconds, spans, tallied, counted }, watched }) {
  if (!seconds) return "";
  const times = spans.slice(0, 10).map((span) => span.map(clockText).join(" to "));
  return (
    `For ${seconds.toFixed(1)} s (${percent(seconds / watched, Math.ceil)} of the time), the camera was not tracked or not ` +
    `recorded: ${times.join(", ")}${spans.length > times.length ? " and more" : ""}. The figures above leave that time out. ` +
    `In it, ${tallied} were tallied and ${counted} counted.`
  );
}
