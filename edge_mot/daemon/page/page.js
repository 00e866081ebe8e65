// Polls the daemon, and keeps a card for each headcount, area and camera.
import { PastAlerts } from "./alerts.js";
import { get, sleep, token } from "./api.js";
import { AreaCard } from "./area.js";
import { CameraCard } from "./camera.js";
import { setChildren, setText, when } from "./dom.js";
import { HeadcountCard } from "./headcount.js";
import { History } from "./history.js";

const PATIENCE_MS = 4000;
// By the name that their list has in the daemon's answers, and on the page.
const CARDS = { headcounts: HeadcountCard, areas: AreaCard, cameras: CameraCard };
const $ = (id) => document.getElementById(id);
const cards = new Map(),
  pastAlerts = new PastAlerts($("evidence")),
  history = new History($("history"));
let site = null,
  silence = null;

async function refresh() {
  const [health, counts, described] = await Promise.all(["healthz", "api/counts", "api/site"].map((path) => get(path)));
  site = described;
  $("login").hidden = true;
  $("sign-out").hidden = !token.get();
  $("to-history").hidden = $("places").hidden = false;
  showStatus(health.status);
  setText($("device"), health.device);
  setText($("detector"), health.detector ?? "");
  setChildren($("problems"), health.problems, "li", setText);
  for (const [name, card] of cards) {
    if (
      !Object.keys(CARDS).some((list) => card instanceof CARDS[list] && site[list].some((one) => one.name === name))
    ) {
      card.remove();
      cards.delete(name);
    }
  }
  const totals = new Map(Object.entries(counts));
  for (const [list, Card] of Object.entries(CARDS)) {
    const statuses = new Map(Object.entries(health[list] ?? {}));
    site[list].forEach((place, index) => {
      if (!cards.has(place.name)) cards.set(place.name, new Card(place.name));
      const card = cards.get(place.name),
        there = $(list).children[index];
      if (there !== card.element) $(list).insertBefore(card.element, there ?? null);
      card.show(site, place, statuses.get(place.name), totals.get(place.name));
    });
  }
  pastAlerts.show(site);
  history.show(site, totals);
}

async function refreshToday() {
  const query = { every: "day", since: site.now.slice(0, 10) };
  const rows = await get("api/history", query).catch((error) => (error.status ? null : false));
  if (rows === false) return; // With no answer, the last figures stay, and are shown to be stale.
  for (const [name, card] of cards) card.showToday(rows && rows.filter((row) => row.camera === name));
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
  $("places").hidden = $("history").hidden = $("to-history").hidden = $("sign-out").hidden = true;
  pastAlerts.hide();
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
  if ([...cards.values()].some((card) => card.editor?.isUnsaved)) event.preventDefault();
};

repeat(poll, () => 1000);
repeat(
  () => site && $("login").hidden && refreshToday(),
  () => (site ? 2000 : 100),
);
