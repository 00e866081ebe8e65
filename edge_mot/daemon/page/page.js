// Polls the daemon, and keeps a view for each camera. Names come from the config, so they are only ever set as text.
import { CameraView } from "./view.js";

const $ = (id) => document.getElementById(id);
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const views = new Map();

async function get(path) {
  const token = sessionStorage.getItem("token");
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch(path, { headers, signal: AbortSignal.timeout(10000) });
  $("login").hidden = response.status !== 401;
  if (response.status === 401) throw new Error(token ? "wrong token" : "token needed");
  if (!response.ok && response.status !== 503) throw new Error(`error ${response.status}`);
  return response.status === 204 ? null : response.json();
}

async function refresh() {
  const [health, counts, cameras] = await Promise.all(["healthz", "api/counts", "api/cameras"].map(get));
  showStatus(health.status);
  $("device").textContent = health.device;
  $("detector").textContent = health.detector ?? "";
  $("problems").replaceChildren(
    ...health.problems.map((text) => Object.assign(document.createElement("li"), { textContent: text })),
  );
  for (const [name, view] of views) {
    if (!cameras.some((camera) => camera.name === name)) {
      view.element.remove();
      views.delete(name);
    }
  }
  const statuses = new Map(Object.entries(health.cameras));
  for (const camera of cameras) {
    const isNew = !views.has(camera.name);
    if (isNew) views.set(camera.name, new CameraView($("camera"), $("cameras")));
    views.get(camera.name).show(camera, statuses.get(camera.name), counts[camera.name]);
    if (isNew) play(camera.name, views.get(camera.name));
  }
}

function showStatus(text) {
  $("status").textContent = text;
  $("status").classList.toggle("good", text === "ok");
}

// A picture is asked for only when the last has arrived, and only while it can be seen.
async function play(name, view) {
  while (views.get(name) === view) {
    const pause = sleep(100);
    try {
      const frame = view.wantsFrames && (await get(`api/frame?camera=${encodeURIComponent(name)}`));
      if (frame) await view.showFrame(frame);
    } catch {
      await sleep(1000); // refresh() reports it.
    }
    await pause;
  }
}

$("login").addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", $("token").value);
});

for (;;) {
  try {
    if (!document.hidden) await refresh();
  } catch (error) {
    showStatus(error.name === "Error" ? error.message : "no answer");
    for (const view of views.values()) view.showProblem("no answer");
  }
  await sleep(1000);
}
