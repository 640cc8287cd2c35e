// A site's card: its floor from above.
import { getJson } from "./api.js";
import { Card } from "./card.js";
import { freshPen } from "./dom.js";
import { showFigures, showTotals } from "./figures.js";
import { FloorSpace, paintFloor } from "./floor.js";
import { showLabels } from "./labels.js";
import { chosenLayers } from "./layers.js";

export class Site extends Card {
  space = new FloorSpace();

  constructor(name) {
    super("sites", name);
  }

  async refreshPicture() {
    const asked = performance.now();
    const floor = await getJson("floor", { section: this.section, name: this.name });
    this.floor = floor;
    const people = floor.message?.people ?? [];
    // The view holds still under the hand that draws on it.
    if (!this.editor.isOpen) this.space.fit(floor, people);
    this.figuresAge.renew(asked, floor.age);
    this.pictureShown(this.space.aspect, asked, floor.age);
    const shapes = chosenLayers().includes("zones") && !this.editor.isOpen ? floor : { zones: [], lines: [] };
    const labels = paintFloor(freshPen(this.part(".picture")), this.space, { ...floor, ...shapes, people });
    showLabels(this.part(".labels"), labels);
    showFigures(this.part(".health"), { People: people.length, Grid: `${this.space.step} m` });
    showTotals(this.part(".counts"), floor.totals);
  }

  // An empty floor is no news if its cameras are down.
  condition() {
    if (!this.floor?.message || this.pictureAge.stale) return { word: "silent", level: "bad", problem: "", blind: true };
    const { unhealthy, footprints } = this.floor;
    if (!unhealthy.length) return { word: "live", level: "good", problem: "", blind: false };
    const blind = unhealthy.length === Object.keys(footprints).length;
    const problem = `Unhealthy cameras: ${unhealthy.join(", ")}`;
    return { word: blind ? "unhealthy" : "partly live", level: blind ? "bad" : "warn", problem, blind };
  }
}
