// Polls the daemon, and keeps a card for each camera.
import { get, sleep, token } from "./api.js";
import { CameraCard } from "./camera.js";
import { setChildren, setText, when } from "./dom.js";
import { History } from "./history.js";

const PATIENCE_MS = 4000;
const $ = (id) => document.getElementById(id);
const cards = new Map(),
  history = new History($("history"));
let site = null,
  silence = null;

async function refresh() {
  const [health, counts, described] = await Promise.all(["healthz", "api/counts", "api/site"].map((path) => get(path)));
  site = described;
  $("login").hidden = true;
  $("sign-out").hidden = !token.get();
  $("to-history").hidden = $("cameras").hidden = false;
  showStatus(health.status);
  setText($("device"), health.device);
  setText($("detector"), health.detector ?? "");
  setChildren($("problems"), health.problems, "li", setText);
  for (const [name, card] of cards) {
    if (!site.cameras.some((camera) => camera.name === name)) {
      card.remove();
      cards.delete(name);
    }
  }
  const statuses = new Map(Object.entries(health.cameras)),
    totals = new Map(Object.entries(counts));
  site.cameras.forEach((camera, place) => {
    if (!cards.has(camera.name)) cards.set(camera.name, new CameraCard($("camera")));
    const card = cards.get(camera.name),
      there = $("cameras").children[place];
    if (there !== card.element) $("cameras").insertBefore(card.element, there ?? null);
    card.show(site, camera, statuses.get(camera.name), totals.get(camera.name));
  });
  history.show(site, totals);
}

async function refreshToday() {
  const query = { every: "day", since: site.now.slice(0, 10) };
  const rows = await get("api/history", query).catch((error) => (error.status ? null : false));
  if (rows === false) return; // With no answer, the last figures stay, and are shown to be stale.
  for (const [name, card] of cards) card.showToday(rows?.filter((row) => row.camera === name));
}

function showStatus(text) {
  setText($("status"), text);
  $("status").classList.toggle("good", text === "ok");
}

function showSilence(status = "no answer") {
  showStatus(status);
  const text = site && `No answer from the daemon since ${when(site.now, site.now)}. These figures are from then.`;
  for (const card of cards.values()) card.showSilence(text);
  history.showSilence();
}

function askForToken() {
  showSilence(token.get() ? "wrong token" : "token needed");
  $("cameras").hidden = $("history").hidden = $("to-history").hidden = $("sign-out").hidden = true;
  if (!$("login").hidden) return;
  $("login").hidden = false;
  scrollTo(0, 0);
  $("token").focus();
}

async function poll() {
  silence ??= setTimeout(showSilence, PATIENCE_MS);
  try {
    await refresh();
  } catch (error) {
    if (error.status === 401) askForToken();
    else showSilence(error.status ? error.message : undefined);
  }
  silence = clearTimeout(silence);
}

async function repeat(work, ms) {
  for (;;) {
    if (!document.hidden) await work();
    await sleep(ms());
  }
}

$("login").onsubmit = (event) => {
  event.preventDefault();
  token.set($("token").value);
  $("token").value = "";
  poll();
};
$("sign-out").onclick = () => {
  token.forget();
  location.reload();
};
onbeforeunload = (event) => {
  if ([...cards.values()].some((card) => card.editor.isUnsaved)) event.preventDefault();
};

repeat(poll, () => 1000);
repeat(
  () => site && $("login").hidden && refreshToday(),
  () => (site ? 2000 : 100),
);
