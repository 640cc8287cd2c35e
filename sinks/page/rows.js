// The editor's list of shapes, with a row of controls for each.
import { fromTemplate, setText } from "./dom.js";
import { KINDS } from "./draft.js";

// Rows are kept between calls, so that the field in which someone types keeps its focus.
export function showRows(list, draft, canvas) {
  const rows = new Map([...list.children].map((row) => [row.shapeId, row]));
  for (const [id, row] of rows) if (!draft.shapes.some((shape) => shape.id === id)) row.remove();
  for (const [index, shape] of draft.shapes.entries()) {
    const row = rows.get(shape.id) ?? makeRow(shape, draft, canvas);
    if (list.children[index] !== row) list.insertBefore(row, list.children[index] ?? null);
    fillRow(row, shape, draft);
  }
}

function makeRow({ id, kind }, draft, canvas) {
  const row = Object.assign(fromTemplate("shape"), { shapeId: id });
  row.classList.add(kind);
  for (const control of row.querySelectorAll("[data-for]")) {
    if (!control.dataset.for.includes(kind)) control.remove();
  }
  // Undo replaces the shapes with copies, so a row finds its own anew each time.
  const own = () => draft.shapes.find((shape) => shape.id === id);
  const on = (selector, type, act) => {
    for (const control of row.querySelectorAll(selector)) control.addEventListener(type, () => act(own(), control));
  };
  on(".choose", "click", (shape) => {
    draft.select(shape);
    canvas.focus();
  });
  on(".name", "input", (shape, input) => draft.change(() => (shape.name = input.value.trim()), input));
  on(".anchor", "change", (shape, select) => draft.change(() => (shape.anchor = select.value)));
  on(".place", "input", (shape, input) =>
    draft.change(() => (shape.place[input.dataset.axis] = metres(input.value)), input),
  );
  on(".swap", "click", (shape) => draft.change(() => shape.points.reverse()));
  on(".delete", "click", (shape) => draft.remove(shape));
  return row;
}

// A decimal comma is as good as a point. What is no number gives null.
function metres(text) {
  const value = Number(text.replace(",", ".").replace("−", "-"));
  return text.trim() && Number.isFinite(value) ? value : null;
}

function fillRow(row, shape, draft) {
  const { noun } = KINDS[shape.kind];
  const caption = shape.kind === "ground" ? `Point ${draft.ofKind("ground").indexOf(shape) + 1}` : noun;
  setText(row.querySelector(".choose"), caption);
  row.setAttribute("aria-label", draft.title(shape));
  row.setAttribute("aria-current", shape === draft.selected);
  for (const input of row.querySelectorAll(".name")) if (input.value.trim() !== shape.name) input.value = shape.name;
  for (const select of row.querySelectorAll(".anchor")) select.value = shape.anchor;
  for (const input of row.querySelectorAll(".place")) {
    const value = shape.place[input.dataset.axis];
    if (metres(input.value) !== value) input.value = value ?? "";
  }
}
