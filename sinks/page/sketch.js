// Shows a draft over the picture, and edits it by mouse, touch and keyboard.
import { freshPen } from "./dom.js";
import { isPolygon, KINDS } from "./draft.js";
import { showLabels } from "./labels.js";
import { COLOURS, INK, midpoint, paintHandle, paintShape, pathOf, toPixels } from "./paint.js";

// Pixels within which a pointer takes hold of something, and by which it must move to drag it.
const reachOf = ({ pointerType }) => (pointerType === "touch" ? 20 : 9);
const DRAG_PIXELS = 3;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

export class Sketch {
  draft = null;
  // Lines of the metre grid, in fractions of the picture.
  grid = [];

  constructor(card) {
    this.card = card;
    this.canvas = card.part(".sketch");
    this.canvas.onpointerdown = (event) => this.press(event);
    this.canvas.onpointermove = (event) => this.drag(event);
    this.canvas.onpointerup = (event) => this.release(event);
    this.canvas.onpointercancel = () => (this.held = null);
    this.canvas.addEventListener("keydown", (event) => this.type(event));
    // A finger that holds a shape moves it, and any other scrolls.
    this.canvas.addEventListener("touchmove", (event) => this.held?.shape && event.preventDefault(), { passive: false });
    new ResizeObserver(() => this.paint()).observe(this.canvas);
  }

  pixels(shape) {
    return toPixels(this.canvas, this.card.space, shape.points);
  }

  fromPixel([x, y]) {
    return this.card.space.fromPicture([x / this.canvas.clientWidth, y / this.canvas.clientHeight]);
  }

  pixelOf({ clientX, clientY }) {
    const { left, top } = this.canvas.getBoundingClientRect();
    return [clientX - left, clientY - top];
  }

  // The middle of each edge of the chosen polygon, where a corner can be pulled out.
  middles() {
    const shape = this.draft.selected;
    if (this.draft.state.drawing || !shape || !isPolygon(shape)) return [];
    const points = shape.points.length < KINDS[shape.kind].maxPoints ? this.pixels(shape) : [];
    return points.map((point, index) => midpoint(point, points[(index + 1) % points.length]));
  }

  // Corners come before edges and edges before insides, so a small shape within a large one can be reached.
  find(pixel, reach) {
    const { selected, shapes, state } = this.draft;
    const drawn = state.drawing === "ground" ? this.draft.ofKind("ground") : [];
    const candidates = [selected, ...(state.drawing ? drawn : shapes.toReversed())].filter(Boolean);
    for (const shape of candidates) {
      const distances = this.pixels(shape).map((point) => distance(point, pixel));
      if (Math.min(...distances) < reach) return { shape, corner: distances.indexOf(Math.min(...distances)) };
    }
    if (state.drawing) return {};
    const edge = this.middles().findIndex((point) => distance(point, pixel) < reach);
    if (edge >= 0) return { shape: selected, corner: null, edge };
    const pen = Object.assign(document.createElement("canvas").getContext("2d"), { lineWidth: 2 * reach });
    const shape =
      candidates.find((shape) => pen.isPointInStroke(pathOf(this.pixels(shape)), ...pixel)) ??
      shapes.findLast((shape) => pen.isPointInPath(pathOf(this.pixels(shape)), ...pixel));
    return { shape, corner: null };
  }

  press(event) {
    if (!this.draft || event.button || !event.isPrimary) return;
    const start = this.pixelOf(event);
    const found = this.find(start, reachOf(event));
    this.held = { ...found, start, before: found.shape && this.pixels(found.shape) };
    this.canvas.setPointerCapture(event.pointerId);
    if (!this.draft.state.drawing) this.draft.select(found.shape, found.corner);
  }

  drag(event) {
    const [held, pixel] = [this.held, this.pixelOf(event)];
    if (!held?.shape || !event.isPrimary || (!held.moved && distance(pixel, held.start) < DRAG_PIXELS)) return;
    held.moved = true;
    this.draft.change(() => {
      if (held.edge !== undefined && held.corner === null) {
        held.corner = this.draft.state.corner = held.edge + 1;
        held.before.splice(held.corner, 0, held.start);
        held.shape.points.splice(held.corner, 0, null);
      }
      this.move(held.shape, held.corner, held.before, [pixel[0] - held.start[0], pixel[1] - held.start[1]]);
    }, held);
  }

  // Moves one corner, or all. The picture's edge stops a shape as a whole, so that it keeps its form.
  move(shape, corner, from, shift) {
    const moving = corner === null ? [...from.keys()] : [corner];
    const allowed = [this.canvas.clientWidth, this.canvas.clientHeight].map((size, axis) => {
      const values = moving.map((index) => from[index][axis]);
      return Math.max(-Math.min(...values), Math.min(shift[axis], size - Math.max(...values)));
    });
    for (const index of moving) shape.points[index] = this.fromPixel(from[index].map((at, axis) => at + allowed[axis]));
  }

  release(event) {
    const held = this.held;
    this.held = null;
    if (!held || held.moved || !this.draft?.state.drawing) return;
    // A second click on a corner adds nothing; on the first, it closes the polygon.
    if (!held.shape) this.draft.addPoint(this.fromPixel(this.pixelOf(event)));
    else if (held.corner === 0 && held.shape.points.length > 2) this.draft.select(held.shape);
  }

  type(event) {
    const [shape, corner] = [this.draft?.selected, this.draft?.state.corner];
    if (!shape) return;
    if (event.key in ARROWS) {
      const shift = ARROWS[event.key].map((step) => step * (event.shiftKey ? 20 : 2));
      this.draft.change(() => this.move(shape, corner, this.pixels(shape), shift), "arrows");
    } else if (event.key === "Delete" || event.key === "Backspace") {
      this.draft.remove(shape, corner);
    } else if (event.key === "Enter") {
      this.draft.select(shape);
    } else {
      return;
    }
    event.preventDefault();
  }

  paint() {
    const [pen, { space }] = [freshPen(this.canvas), this.card];
    const shapes = this.draft?.shapes ?? [];
    Object.assign(pen, { strokeStyle: `${COLOURS.ground}b0`, lineWidth: 1 });
    for (const points of this.draft ? this.grid : []) pen.stroke(pathOf(this.pixels({ points })));
    for (const shape of shapes) paintShape(pen, shape.kind, this.pixels(shape), space.mirrored);
    for (const shape of shapes) {
      const chosen = shape === this.draft.selected;
      for (const [index, point] of this.pixels(shape).entries()) {
        const colour = chosen && index === this.draft.state.corner ? "#fff" : COLOURS[shape.kind];
        paintHandle(pen, point, chosen ? 7 : 4, colour);
      }
      for (const point of chosen ? this.middles() : []) paintHandle(pen, point, 4, "#fff");
    }
    const label = (shape) => {
      const [x, y] = this.pixels(shape)[0];
      const text = shape.kind === "ground" ? this.draft.ofKind("ground").indexOf(shape) + 1 : this.draft.title(shape);
      const at = [(x + 7) / this.canvas.clientWidth, (y - 7) / this.canvas.clientHeight];
      return { text, at, ground: INK, ink: COLOURS[shape.kind] };
    };
    showLabels(this.card.part(".names"), shapes.map(label));
  }
}
