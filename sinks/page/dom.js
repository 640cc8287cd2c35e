// Small helpers for building the page.

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// Strings among the children become text nodes, so a name can never turn into markup.
export function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

export const fromTemplate = (id) => document.getElementById(id).content.firstElementChild.cloneNode(true);

// Setting the same text again would end a selection, and make a screen reader repeat it.
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

// Clears a canvas, and gives a pen that draws in CSS pixels at the screen's own resolution.
export function freshPen(canvas) {
  [canvas.width, canvas.height] = [canvas.clientWidth * devicePixelRatio, canvas.clientHeight * devicePixelRatio];
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  return Object.assign(pen, { lineJoin: "round", lineCap: "round" });
}
