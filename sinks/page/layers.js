// The choice of overlays, which the browser remembers.

const KEY = "steertrack.layers";
const boxes = [...document.querySelectorAll("#layers input")];

export const chosenLayers = () => boxes.filter((box) => box.checked).map((box) => box.value);

try {
  const remembered = localStorage.getItem(KEY)?.split(",");
  for (const box of boxes) {
    if (remembered) box.checked = remembered.includes(box.value);
    box.onchange = () => localStorage.setItem(KEY, chosenLayers().join());
  }
} catch {
  // A browser that blocks storage starts from the defaults each time.
}
