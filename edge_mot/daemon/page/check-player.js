// A check's recording, with its line and none of the tracker's marks.
import { request } from "./api.js";
import { element, setText } from "./dom.js";
import { drawOverlay } from "./overlay.js";

const $ = (id) => document.getElementById(id);
const AROUND_SECONDS = 1.5;

export const clockText = (seconds) => `${Math.floor(seconds / 60)}:${`${Math.floor(seconds % 60)}`.padStart(2, "0")}`;

export class Player {
  constructor() {
    this.stage = $("player").querySelector(".stage");
    const video = (this.video = this.stage.querySelector("video"));
    $("play").onclick = video.onclick = this.stage.querySelector(".marks").onclick = () => this.toggle();
    $("rewind").onclick = () => this.skip(-3);
    $("speed").onchange = () => this.changeSpeed(0);
    $("position").oninput = () => this.seek($("position").valueAsNumber);
    for (const name of ["timeupdate", "play", "pause", "seeked"]) video.addEventListener(name, () => this.follow());
  }

  // The whole file is fetched first, since a <video> cannot send the token.
  async open(check, line) {
    const recording = `${check.id} ${check.started}`;
    this.seconds = $("position").max = check.seconds;
    if (this.recording !== recording) {
      this.close();
      this.recording = recording;
      this.loading = this.load(check.id);
    }
    await this.loading;
    const aspect = this.video.videoWidth / this.video.videoHeight;
    this.stage.style.setProperty("--aspect", aspect);
    drawOverlay(this.stage, [{ kind: "line", points: line.points }], aspect, null);
    const way = this.stage.querySelector(".arrow").style.rotate;
    $("in").firstChild.style.rotate = way;
    $("out").firstChild.style.rotate = `calc(${way} + 180deg)`;
    this.changeSpeed(0);
    this.follow();
  }

  async load(id) {
    const { video } = this,
      { signal } = (this.fetching = new AbortController());
    setText($("clock"), "Loading…");
    try {
      video.src = URL.createObjectURL(await (await request("api/checks/recording", { id }, { signal })).blob());
      await new Promise((resolve, reject) => {
        video.onloadeddata = resolve;
        video.onerror = () => reject(Object.assign(new Error("this browser cannot play H.264"), { isForUser: true }));
        video.load();
      });
    } catch (error) {
      if (signal.aborted) return new Promise(() => {}); // Nobody waits for it any more.
      this.recording = null;
      throw error;
    }
  }

  close() {
    if (!this.recording) return;
    this.recording = null;
    this.fetching.abort();
    URL.revokeObjectURL(this.video.src);
    this.video.removeAttribute("src");
    this.video.load();
  }

  get isReady() {
    return this.video.readyState > 0;
  }

  get time() {
    return Math.min(this.video.currentTime, this.seconds);
  }

  toggle() {
    this.moment = null;
    if (this.video.paused) this.play();
    else this.video.pause();
  }

  play() {
    this.video.play().catch(() => {}); // It was paused again before it began.
  }

  seek(time) {
    this.moment = null;
    this.video.currentTime = Math.min(Math.max(time, 0), this.seconds);
  }

  skip(seconds) {
    this.seek(this.time + seconds);
  }

  changeSpeed(steps) {
    const choice = $("speed");
    choice.selectedIndex = Math.min(Math.max(choice.selectedIndex + steps, 0), choice.length - 1);
    this.video.playbackRate = Number(choice.value);
  }

  // Plays the seconds around a moment, and then stands at it.
  showMoment(time) {
    this.seek(time - AROUND_SECONDS);
    this.moment = time;
    this.play();
  }

  // Each has a `time` and a `direction`.
  showTicks(crossings) {
    const ticks = crossings.map(({ time, direction }) => {
      const tick = element("i", { className: direction });
      tick.style.left = `${(100 * time) / $("position").max}%`;
      return tick;
    });
    $("ticks").replaceChildren(...ticks);
  }

  // A browser may leave a video out of what it prints.
  copyForPrinting() {
    const { video } = this,
      canvas = this.stage.querySelector("canvas");
    Object.assign(canvas, { width: video.videoWidth, height: video.videoHeight });
    canvas.getContext("2d").drawImage(video, 0, 0);
  }

  follow() {
    const { video, moment } = this;
    if (!this.isReady) return;
    if (moment != null && !video.seeking && (video.ended || video.currentTime >= moment + AROUND_SECONDS)) {
      video.pause();
      this.seek(moment);
    }
    if (video.paused && !video.seeking) this.copyForPrinting();
    setText($("play"), video.paused ? "Play" : "Pause");
    setText($("clock"), `${clockText(this.time)} / ${clockText(this.seconds)}`);
    $("position").value = this.time;
  }
}
