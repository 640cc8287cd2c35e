// Asks the service for the metre grid that a draft's ground points give.
import { getJson } from "./api.js";
import { sleep } from "./dom.js";

const MIN_POINTS = 4;
const TYPING_MS = 150;

// What keeps the points from being checked at all, or "".
export function groundLack(points) {
  const blank = points.findIndex((point) => point.includes(null));
  if (blank >= 0) return `Ground point ${blank + 1} needs its X and Y, as numbers of metres.`;
  return points.length && points.length < MIN_POINTS ? `The ground needs ${MIN_POINTS} points or more.` : "";
}

export class GroundCheck {
  // `show` gets the grid's lines, a sentence about them, and whether it is an error.
  constructor(show) {
    this.show = show;
  }

  async check(points) {
    const key = JSON.stringify(points);
    if (key === this.key) return;
    this.key = key;
    const verdict = await this.judge(points, key);
    if (key === this.key) this.show(...verdict);
  }

  async judge(points, key) {
    if (!points.length || groundLack(points)) return [[], groundLack(points), false];
    await sleep(TYPING_MS);
    if (key !== this.key) return null;
    try {
      const { step, lines, errors } = await getJson("grid", {}, { method: "POST", body: points });
      const fit =
        points.length > MIN_POINTS
          ? `The points agree within ${Math.max(...errors).toFixed(2)} m.`
          : "Any four points fit; a fifth checks them.";
      return [lines, `The grid's squares should be ${step} m wide on the floor. ${fit}`, false];
    } catch (error) {
      return [[], error.message, true];
    }
  }
}
