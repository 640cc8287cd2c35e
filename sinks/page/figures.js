// The figures and totals under a picture.
import { element } from "./dom.js";

// Unchanged figures are left in place, so that they can be selected and copied.
function fill(node, children) {
  const fresh = node.cloneNode();
  fresh.append(...children);
  if (!fresh.isEqualNode(node)) node.replaceChildren(...fresh.childNodes);
}

export function showFigures(list, figures) {
  fill(
    list,
    Object.entries(figures).map(([what, value]) => element("div", element("dt", what), element("dd", value))),
  );
}

export function showTotals(table, { zones, lines }) {
  const row = (name, counts) =>
    element(
      "tr",
      element("th", name),
      ...Object.entries(counts).map(([what, count]) => element("td", `${count} `, element("small", what))),
    );
  fill(table, [
    ...Object.entries(zones).map(([name, { occupancy, entered, left, dwelt }]) =>
      row(name, { inside: occupancy, entered, left, dwelt }),
    ),
    ...Object.entries(lines).map(([name, ways]) => row(name, ways)),
  ]);
}
