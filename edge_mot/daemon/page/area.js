// One area's card, which adds its map, its heat map, and its visitors.
import { explain, get } from "./api.js";
import { PlaceCard } from "./card.js";
import { Choices, dateFields } from "./choices.js";
import { durationText, element, setChildren, setText } from "./dom.js";
import { VISITORS } from "./draft.js";
import { showTiles, totalsOf } from "./figures.js";
import { AreaMap } from "./map.js";

const HEAT_REFRESH_MS = 15000;

const isVisitors = ({ kind, name }) => kind === VISITORS.kind && name === VISITORS.name;

export class AreaCard extends PlaceCard {
  constructor(name) {
    super("area", AreaMap);
    const zoomButton = (textContent, name, factor) =>
      element("button", {
        textContent,
        name,
        ariaLabel: `Zoom ${name}`,
        onclick: () => this.surface.look(this.surface.zoom * factor),
      });
    this.$(".edit").before(
      element("div", { className: "zoom buttons" }, zoomButton("−", "out", 0.5), zoomButton("+", "in", 2)),
    );
    this.$(".heat").append(...dateFields("Heat map", [["none", "None"]]));
    this.heatChoices = new Choices(this.$(".heat"), `heat ${name}`, () => this.showHeat());
  }

  show(site, area, status, totals) {
    this.isLive = true;
    if (!this.editor.draft) this.surface.frame(area); // It keeps still under the installer's finger.
    super.show(site, area, status, totals);
    const disagreeing = Object.entries(status?.cameras ?? {}).filter(([, { problem }]) => problem);
    setChildren(this.$(".disagreeing"), disagreeing, "li", (row, [name, { problem }]) =>
      setText(row, `${name}: ${problem}`),
    );
    this.showHeat();
  }

  showToday(rows) {
    super.showToday(
      rows,
      this.place.measures.filter((measure) => !isVisitors(measure)),
    );
    const today = rows?.find(isVisitors);
    showTiles(this.$(".visitors"), [
      ["Visitors", today?.in],
      ["In view now", totalsOf(this.totals, VISITORS)?.occupancy],
      ["Mean stay", durationText(today?.mean_dwell)],
      ["Median stay", durationText(today?.median_dwell)],
    ]);
  }

  showSilence(text) {
    super.showSilence(text);
    this.surface.showPeople({ objects: [], cameras: {} });
  }

  async refreshSurface() {
    this.surface.showPeople(await get("api/area", { area: this.place.name }));
  }

  async showHeat() {
    const { since, until } = this.heatChoices.dates(this.site.now) ?? {},
      wanted = `${since} ${until}`;
    if (wanted === this.wantedHeat && Date.now() - this.heatLoadedAt < HEAT_REFRESH_MS) return;
    Object.assign(this, { wantedHeat: wanted, heatLoadedAt: Date.now() });
    let heat = null,
      words = "";
    try {
      heat = since && (await get("api/heat", { area: this.place.name, since, until }));
    } catch (error) {
      words = `No heat map: ${explain(error).replace("since", "From")}.`;
    }
    if (wanted !== this.wantedHeat) return;
    const hottest = this.surface.showHeat(heat);
    if (heat)
      words = hottest
        ? `0 to ${durationText(hottest)} spent in a square of ${heat.cell} m`
        : "Nobody is recorded on these days, up to a minute ago.";
    setText(this.$(".heat-key"), words);
    this.$(".heat-key").classList.toggle("scaled", hottest > 0);
  }
}
