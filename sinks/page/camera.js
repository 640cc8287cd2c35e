// A camera's card.
import { Age } from "./age.js";
import { Card } from "./card.js";
import { showFigures, showTotals } from "./figures.js";
import { chosenLayers } from "./layers.js";
import { Picture } from "./picture.js";

const EDGE_SNAP = 0.012;
const LEVELS = { connecting: "warn", reconnecting: "warn", ended: "off" };

const snapped = (value) => (value < EDGE_SNAP ? 0 : value > 1 - EDGE_SNAP ? 1 : Number(value.toFixed(4)));

export class Camera extends Card {
  // A camera's shapes are in fractions of the picture already.
  space = { toPicture: (point) => point, fromPicture: (point) => point.map(snapped), mirrored: false };
  picture = new Picture(this);
  answerAge = new Age();

  constructor(name) {
    super("cameras", name);
  }

  refreshPicture() {
    // While the editor is open, it draws the shapes itself.
    return this.picture.refresh(chosenLayers().filter((layer) => layer !== "zones" || !this.editor.isOpen));
  }

  update(entry, asked) {
    super.update(entry);
    ({ status: this.status, healthy: this.healthy } = entry);
    this.answerAge.renew(asked, 0);
    this.figuresAge.renew(asked, entry.age);
    if (!this.status) return;
    const { tracks, fps, input_fps, latency, detect_rate, pose_rate, dropped, reconnects, totals } = this.status;
    showFigures(this.part(".health"), {
      Tracks: tracks,
      "Frames/s": `${fps.toFixed(1)} of ${input_fps.toFixed(1)}`,
      Latency: latency === null ? "–" : `${Math.round(latency * 1000)} ms`,
      "Detector/s": detect_rate.toFixed(1),
      "Poses/s": pose_rate.toFixed(1),
      Dropped: dropped,
      Reconnects: reconnects,
    });
    showTotals(this.part(".counts"), totals);
  }

  condition() {
    if (this.answerAge.stale) return { word: "no answer", level: "bad", problem: "", blind: false };
    if (!this.status) return { word: "silent", level: "bad", problem: "", blind: true };
    const { state, reason, text, shedding } = this.status;
    const problems = [reason && (text || reason), shedding.length && `Overloaded: shedding ${shedding.join(", ")}`];
    return {
      word: state === "live" && !this.healthy ? "unhealthy" : state,
      level: this.healthy ? "good" : (LEVELS[state] ?? "bad"),
      problem: problems.filter(Boolean).join(" · "),
      blind: state !== "live" || reason === "frozen",
    };
  }
}
