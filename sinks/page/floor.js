// Draws a floor from above: the metre grid, what each camera sees, the shapes and the people.
import { COLOURS, INK, paintShape, pathOf, toPixels } from "./paint.js";

const MARGIN_METRES = 1;
const MAX_GRID_LINES = 40;
const [MIN_ASPECT, MAX_ASPECT] = [1, 2];
const HEADING_SECONDS = 0.7;
const ENLARGED_MS = 10000;
const FAINT = "#98a3b3";

// Hues a golden angle apart, as on the cameras' pictures.
const colourOf = (id) => `hsl(${360 * ((id * 0.618034) % 1)} 100% 66%)`;

const boundsOf = (points) =>
  [Math.min, Math.max].map((end) =>
    [0, 1].map((axis) => points.reduce((bound, point) => end(bound, point[axis]), points[0][axis])),
  );

// Maps metres to fractions of the picture. It holds the cameras' views and the shapes, and for a
// while anyone who was beyond them.
export class FloorSpace {
  corners = [];

  fit({ footprints, zones, lines, y_down }, people) {
    const fixed = [...Object.values(footprints), ...[...zones, ...lines].map((shape) => shape.points)].flat();
    const needed = boundsOf([...fixed, ...people.map((person) => person.position)]);
    if (String(needed) !== String(boundsOf(fixed))) this.enlargedUntil = performance.now() + ENLARGED_MS;
    const [low, high] = performance.now() < this.enlargedUntil ? boundsOf([...needed, ...this.corners]) : needed;
    const [width, height] = [0, 1].map((axis) => high[axis] - low[axis] + 2 * MARGIN_METRES);
    this.corners = [low, high];
    this.centre = [0, 1].map((axis) => (low[axis] + high[axis]) / 2);
    this.aspect = Math.min(Math.max(width / height, MIN_ASPECT), MAX_ASPECT);
    this.mirrored = !y_down;
    const across = Math.max(width, height * this.aspect);
    this.size = [across, (this.mirrored ? -across : across) / this.aspect];
    this.step = 1;
    while (across > this.step * MAX_GRID_LINES) this.step *= String(this.step)[0] === "1" ? 5 : 2;
  }

  toPicture = (point) => point.map((value, axis) => 0.5 + (value - this.centre[axis]) / this.size[axis]);

  fromPicture = (point) =>
    point.map((value, axis) => Number((this.centre[axis] + (value - 0.5) * this.size[axis]).toFixed(2)));
}

// Returns the labels to set over it.
export function paintFloor(pen, space, { footprints, zones, lines, totals, people }) {
  const pixels = (points) => toPixels(pen.canvas, space, points);
  const label = (text, point, ink, ground = INK) => ({ text, at: space.toPicture(point), ink, ground });
  const marks = paintGrid(pen, space);
  const labels = [];
  Object.assign(pen, { strokeStyle: "#ffffff40", fillStyle: "#ffffff0c" });
  for (const [camera, outline] of Object.entries(footprints)) {
    pen.fill(pathOf(pixels(outline)));
    pen.stroke(pathOf(pixels(outline)));
    marks.unshift(label(camera, outline.at(-1), FAINT));
  }
  for (const { name, points } of zones) {
    paintShape(pen, "zones", pixels(points), space.mirrored);
    labels.push(label(`${name}: ${totals.zones[name]?.occupancy ?? 0}`, points[0], COLOURS.zones));
  }
  for (const { name, points } of lines) {
    paintShape(pen, "lines", pixels(points), space.mirrored);
    const ways = totals.lines[name];
    labels.push(label(`${name}: in ${ways?.in ?? 0}, out ${ways?.out ?? 0}`, points[0], COLOURS.lines));
  }
  for (const { id, position, velocity, tracks } of people) {
    const ahead = position.map((value, axis) => value + HEADING_SECONDS * velocity[axis]);
    const [here, there] = pixels([position, ahead]);
    Object.assign(pen, { strokeStyle: colourOf(id), fillStyle: colourOf(id), lineWidth: 2 });
    pen.stroke(pathOf([here, there]));
    pen.beginPath();
    pen.arc(...here, 6, 0, 2 * Math.PI);
    // Someone whom no camera sees now is hollow.
    if (Object.keys(tracks).length) pen.fill();
    pen.stroke();
    const at = [(here[0] + 5) / pen.canvas.clientWidth, (here[1] - 5) / pen.canvas.clientHeight];
    labels.push({ text: String(id), at, ink: INK, ground: colourOf(id) });
  }
  return [...labels, ...marks];
}

// Returns a label for every fifth line.
function paintGrid(pen, space) {
  const [first, last] = [space.fromPicture([0, 0]), space.fromPicture([1, 1])];
  const labels = [];
  for (const axis of [0, 1]) {
    const [low, high] = [Math.min(first[axis], last[axis]), Math.max(first[axis], last[axis])];
    for (let count = Math.ceil(low / space.step); count * space.step <= high; count++) {
      const ends = [first, last].map((corner) => corner.with(axis, count * space.step));
      pen.strokeStyle = count % 5 ? "#ffffff14" : "#ffffff30";
      pen.stroke(pathOf(toPixels(pen.canvas, space, ends)));
      const text = `${"XY"[axis]} ${count * space.step}`;
      if (count % 5 === 0) labels.push({ text, at: space.toPicture(ends[1 - axis]), ink: FAINT, ground: "none" });
    }
  }
  return labels;
}
