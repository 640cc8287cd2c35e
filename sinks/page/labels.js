// Sets labels over a picture as text, so that they are legible at any size and in any script.
import { element } from "./dom.js";

// Places to try, nearest first, in a label's own widths and heights.
const SHIFTS = [0, -1, 1, -2, 2, -3, 3].flatMap((down) => [0, -1].map((right) => [right, down]));

const overlap = (a, b) => a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
const clamp = (value, max) => Math.max(0, Math.min(value, max));

// A label is {text, at, ground, ink}, with its lower left corner `at` in fractions of `layer`.
// Earlier ones get the better places, and one that finds no free place is left out.
export function showLabels(layer, labels) {
  const spans = labels.map(({ text, ground, ink }) => {
    const span = element("span", text);
    Object.assign(span.style, { background: ground, color: ink });
    return span;
  });
  layer.replaceChildren(...spans);
  const area = layer.getBoundingClientRect();
  const sizes = spans.map((span) => span.getBoundingClientRect());
  const taken = [];
  for (const [index, span] of spans.entries()) {
    const [{ width, height }, [x, y]] = [sizes[index], labels[index].at];
    const place = SHIFTS.map(([right, down]) => ({
      x: clamp(x * area.width + right * (width + 1), area.width - width),
      y: clamp(y * area.height - height + down * (height + 1), area.height - height),
      width,
      height,
    })).find((candidate) => !taken.some((other) => overlap(candidate, other)));
    if (place) {
      taken.push(place);
      span.style.translate = `${place.x}px ${place.y}px`;
    } else {
      span.remove();
    }
  }
}
