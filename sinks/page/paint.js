// Draws shapes on a canvas. Points are in CSS pixels unless a space is given.

export const COLOURS = { zones: "#46c8ff", lines: "#ffd23c", ignored: "#ff8078", ground: "#5bd68a" };
export const INK = "#14181c";
const ARROW = [[0, 0], [0, 16], [-6, 16], [0, 26], [6, 16], [0, 16]];

export const toPixels = (canvas, space, points) =>
  points.map(space.toPicture).map(([x, y]) => [x * canvas.clientWidth, y * canvas.clientHeight]);

export const midpoint = (a, b) => [(a[0] + b[0]) / 2, (a[1] + b[1]) / 2];

export function pathOf(points) {
  const path = new Path2D();
  for (const point of points) path.lineTo(...point);
  path.closePath();
  return path;
}

// A line's arrow points in. `mirrored` says that the shape's own y axis runs up the picture.
export function paintShape(pen, kind, points, mirrored) {
  Object.assign(pen, { strokeStyle: COLOURS[kind], fillStyle: `${COLOURS[kind]}30`, lineWidth: 2 });
  pen.fill(pathOf(points), "evenodd");
  pen.stroke(pathOf(points));
  if (kind !== "lines" || points.length < 2) return;
  const [[x0, y0], [x1, y1]] = points;
  pen.save();
  pen.translate(...midpoint(...points));
  pen.rotate(Math.atan2(y1 - y0, x1 - x0) + (mirrored ? Math.PI : 0));
  pen.fillStyle = COLOURS.lines;
  pen.fill(pathOf(ARROW));
  pen.stroke(pathOf(ARROW));
  pen.restore();
}

export function paintHandle(pen, point, radius, colour) {
  Object.assign(pen, { strokeStyle: INK, fillStyle: colour, lineWidth: 1.5 });
  pen.beginPath();
  pen.arc(...point, radius, 0, 2 * Math.PI);
  pen.fill();
  pen.stroke();
}
