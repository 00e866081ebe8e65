// The list of past alerts, each with its picture, and its clip a tap away.
import { explain, get, request } from "./api.js";
import { durationText, element, setOptions, setText, speedText, when } from "./dom.js";

const PAGE = 12,
  REFRESH_MS = 3000;
const FIGURES = { s: durationText, "km/h": (kmh) => `${speedText(kmh)} km/h`, inside: (count) => `${count} inside` };

// Pictures need the token, which an <img> cannot send.
const addressOf = async (path, event) => URL.createObjectURL(await (await request(path, { event })).blob());

function describe(alert) {
  const figure = alert.figure == null ? null : FIGURES[alert.unit](alert.figure);
  const seenBy = alert.seen_by && alert.seen_by !== alert.place ? `seen by ${alert.seen_by}` : null;
  const shape = alert.shape === alert.place ? null : alert.shape;
  return [alert.place, shape, alert.class, figure, seenBy].filter(Boolean).join(" · ");
}

export class PastAlerts {
  constructor(section) {
    Object.assign(this, { section, cards: new Map(), earlier: [], askedAt: -Infinity, viewer: new Viewer() });
    const turn = (change) => () => {
      change();
      this.refresh();
    };
    this.places = element("select", { ariaLabel: "Place", onchange: turn(() => (this.earlier = [])) });
    this.newer = element("button", { className: "newer", onclick: turn(() => this.earlier.pop()) }, "Newer");
    this.older = element("button", { className: "older", onclick: turn(() => this.earlier.push(this.last)) }, "Older");
    this.list = element("div", { className: "past" });
    this.note = element("p", { className: "quiet" });
    const check = element("a", { href: "check.html", className: "to-check" }, "Check the counts");
    section.append(
      element("div", { className: "title" }, element("h2", {}, "Past alerts"), this.places, check),
      this.list,
      element("div", { className: "buttons" }, this.newer, this.older, this.note),
      this.viewer.dialog,
    );
  }

  show(site) {
    this.site = site;
    if (!site.may_edit) this.hide();
    else if (performance.now() > this.askedAt + REFRESH_MS) this.refresh();
  }

  hide() {
    this.site = null;
    this.section.hidden = true;
    this.viewer.dialog.close();
    this.setCards([]);
  }

  async refresh() {
    const askedAt = (this.askedAt = performance.now()),
      query = { limit: PAGE };
    if (this.places.value) query.camera = this.places.value;
    if (this.earlier.length) query.before = this.earlier.at(-1);
    const listed = await get("api/alerts", query).catch(() => null); // The page's own poll reports a failure.
    if (!listed || !this.site || askedAt !== this.askedAt) return;
    this.section.hidden = !listed.days && !listed.places.length;
    setOptions(this.places, [["", "All places"], ...listed.places.map((place) => [place, place])]);
    this.places.hidden = listed.places.length < 2;
    this.last = listed.alerts.at(-1)?.event;
    this.newer.hidden = !this.earlier.length;
    this.older.hidden = !listed.more;
    const kept = `They are kept for ${listed.days} day${listed.days === 1 ? "" : "s"}`;
    const notes = [
      !listed.alerts.length && "There are none.",
      listed.days ? `${kept}${listed.is_short_of_room ? ", but the disk has room for fewer" : ""}.` : "No more are kept.",
      listed.pictures === "off" && "Pictures are off.",
    ];
    setText(this.note, notes.filter(Boolean).join(" "));
    this.setCards(listed.alerts);
  }

  setCards(alerts) {
    const before = this.cards;
    this.cards = new Map(alerts.map((alert) => [alert.event, before.get(alert.event) ?? new Card(this.viewer)]));
    for (const [event, card] of before) if (!this.cards.has(event)) card.remove();
    alerts.forEach((alert, index) => {
      const card = this.cards.get(alert.event),
        there = this.list.children[index];
      if (there !== card.button) this.list.insertBefore(card.button, there ?? null);
      card.show(alert, this.site.now);
    });
  }
}

class Card {
  constructor(viewer) {
    this.image = element("img", { alt: "" });
    [this.title, this.details] = [element("b"), element("span", { className: "quiet" })];
    const frame = element("span", { className: "frame" }, this.image);
    this.button = element("button", { onclick: () => viewer.open(this.alert) }, frame, this.title, this.details);
  }

  async show(alert, now) {
    this.alert = alert;
    setText(this.title, `${when(alert.time, now)} ${alert.name}`);
    setText(this.details, describe(alert));
    this.button.disabled = this.image.hidden = !alert.picture;
    // What was stored is fetched again once it has been masked or blurred further.
    if (!alert.picture || this.fetched === alert.privacy) return;
    this.fetched = alert.privacy;
    const address = await addressOf("api/picture", alert.event).catch(() => (this.fetched = null));
    URL.revokeObjectURL(this.image.src);
    if (address && this.button.isConnected) this.image.src = address;
    else URL.revokeObjectURL(address);
  }

  remove() {
    URL.revokeObjectURL(this.image.src);
    this.button.remove();
  }
}

// One alert's picture and clip, as large as the screen allows.
class Viewer {
  constructor() {
    this.dialog = element("dialog", { className: "viewer", onclose: () => this.clear() });
    this.addresses = [];
  }

  open(alert) {
    const close = element("button", { className: "close", onclick: () => this.dialog.close() }, "Close");
    const title = element("h2", {}, `${alert.name}, ${alert.time.slice(0, 19).replace("T", " ")}`);
    const video = element("video", { controls: true, muted: true, loop: true, autoplay: true, playsInline: true });
    this.dialog.replaceChildren(
      element("div", { className: "title" }, title, close),
      element("p", { className: "quiet" }, describe(alert)),
      element(
        "div",
        { className: "pair" },
        this.figure(alert, "picture", "jpg", element("img", { alt: `The moment of the alert ${alert.name}` })),
        this.figure(alert, "clip", "mp4", video),
      ),
    );
    this.dialog.showModal();
  }

  figure(alert, what, suffix, media) {
    const caption = element("figcaption", { className: "quiet" }, `Loading the ${what}…`),
      figure = element("figure", {}, caption);
    addressOf(`api/${what}`, alert.event).then(
      (address) => {
        if (!figure.isConnected) return URL.revokeObjectURL(address);
        this.addresses.push((media.src = address));
        figure.prepend(media);
        const download = `alert-${alert.event}.${suffix}`;
        caption.replaceChildren(element("a", { href: address, download }, `Save the ${what}`));
      },
      (error) => setText(caption, `No ${what}: ${explain(error)}.`),
    );
    return figure;
  }

  clear() {
    if (this.dialog.open) return; // Another has been opened since.
    this.dialog.replaceChildren();
    this.addresses.splice(0).forEach((address) => URL.revokeObjectURL(address));
  }
}
