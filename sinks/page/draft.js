// The shapes that are being edited, and their earlier states for Undo.
//
// A shape has `id`, `kind` and `points`. Zones and lines add `name`, all but ground points have
// `anchor`, and a ground point has its `place` in metres. `origin` is its index as it was saved.

export const KINDS = {
  zones: { noun: "zone", minPoints: 3, maxPoints: 200 },
  lines: { noun: "line", minPoints: 2, maxPoints: 2 },
  ignored: { noun: "ignored region", minPoints: 3, maxPoints: 100 },
  ground: { noun: "ground point", minPoints: 1, maxPoints: 1 },
};
const MAX_UNDO = 200;

export const isPolygon = (shape) => KINDS[shape.kind].minPoints > 2;

let lastId = 0;

export class Draft {
  // `selected` is a shape's id, `corner` the index of one of its points, and `drawing` the kind
  // of shape that a click adds to.
  state = { shapes: [], selected: null, corner: null, drawing: null };
  past = [];

  constructor(saved, onChange) {
    Object.assign(this, { revision: saved.revision, onChange });
    this.state.shapes = Object.keys(KINDS).flatMap((kind) => saved[kind].map((shape) => ({ ...shape, kind, id: ++lastId })));
    this.saved = JSON.stringify(this.toJSON());
  }

  get shapes() {
    return this.state.shapes;
  }

  get selected() {
    return this.shapes.find((shape) => shape.id === this.state.selected);
  }

  get changed() {
    return JSON.stringify(this.toJSON()) !== this.saved;
  }

  ofKind(kind) {
    return this.shapes.filter((shape) => shape.kind === kind);
  }

  title(shape) {
    return shape.name ?? `${KINDS[shape.kind].noun} ${this.ofKind(shape.kind).indexOf(shape) + 1}`;
  }

  // Changes in a row with the same `gesture`, such as a drag's or a typed name's, are undone as one.
  change(apply, gesture) {
    if (!gesture || gesture !== this.gesture) this.past = [...this.past.slice(-MAX_UNDO), structuredClone(this.state)];
    this.gesture = gesture;
    apply();
    this.onChange();
  }

  undo() {
    this.state = this.past.pop() ?? this.state;
    this.gesture = null;
    this.onChange();
  }

  // Choosing anything ends the drawing, and drops a shape that never got enough points.
  select(shape, corner = null, drawing = null) {
    const shapes = this.shapes.filter(({ kind, points }) => points.length >= KINDS[kind].minPoints);
    this.state = { shapes, selected: shape?.id ?? null, corner, drawing };
    this.gesture = null;
    this.onChange();
  }

  addPoint(point) {
    this.change(() => {
      const kind = this.state.drawing;
      const shape = kind !== "ground" && this.selected ? this.selected : this.addShape(kind);
      shape.points.push(point);
      if (kind !== "ground" && shape.points.length === KINDS[kind].maxPoints) this.state.drawing = null;
    });
  }

  addShape(kind) {
    const shape = { id: ++lastId, kind, points: [], ...(kind === "ground" ? { place: [null, null] } : { anchor: "feet" }) };
    if (kind === "zones" || kind === "lines") {
      let number = 1;
      while (this.shapes.some(({ name }) => name === `${KINDS[kind].noun} ${number}`)) number++;
      shape.name = `${KINDS[kind].noun} ${number}`;
    }
    this.shapes.push(shape);
    this.state.selected = shape.id;
    return shape;
  }

  // Takes away one corner if one is given and the shape can spare it, and else the shape.
  remove(shape, corner = null) {
    this.change(() => {
      if (corner !== null && shape.points.length > KINDS[shape.kind].minPoints) shape.points.splice(corner, 1);
      else this.shapes.splice(this.shapes.indexOf(shape), 1);
      this.state.corner = null;
    });
  }

  // Rows of x, y, X, Y.
  get groundPoints() {
    return this.ofKind("ground").map(({ points, place }) => [...points[0], ...place]);
  }

  toJSON() {
    const lists = Object.keys(KINDS).map((kind) => [kind, this.ofKind(kind).map(({ id, kind, ...outline }) => outline)]);
    return { revision: this.revision, ...Object.fromEntries(lists) };
  }
}
