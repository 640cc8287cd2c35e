// Fetches and shows a camera's newest picture.
import { request } from "./api.js";
import { showLabels } from "./labels.js";

const MIN_WIDTH = 320;
const [SLOW_MS, QUICK_MS] = [700, 200];

const css = ([blue, green, red]) => `rgb(${red} ${green} ${blue})`;

export class Picture {
  version = "";
  // The share of the screen's resolution that is asked for. It falls on a slow link.
  detail = 1;

  constructor(card) {
    this.card = card;
    this.canvas = card.part(".picture");
  }

  async refresh(layers) {
    const asked = performance.now();
    const shown = Math.max(MIN_WIDTH, this.canvas.clientWidth);
    const width = Math.max(MIN_WIDTH, Math.round(shown * devicePixelRatio * this.detail));
    const query = { camera: this.card.name, layers, width, shown_width: shown, seen: this.version };
    const response = await request("picture", query);
    if (response.status === 204) return;
    if (!response.ok) throw new Error(response.statusText);
    const [body, offset] = [await response.blob(), Number(response.headers.get("X-Jpeg-Offset"))];
    const took = performance.now() - asked;
    if (took > SLOW_MS && width > MIN_WIDTH) this.detail /= 2;
    if (took < QUICK_MS) this.detail = Math.min(1, this.detail * 1.1);

    const { version, age, labels } = JSON.parse(await body.slice(0, offset).text());
    const bitmap = await createImageBitmap(body.slice(offset));
    [this.canvas.width, this.canvas.height, this.version] = [bitmap.width, bitmap.height, version];
    this.canvas.getContext("2d").drawImage(bitmap, 0, 0);
    this.card.pictureShown(bitmap.width / bitmap.height, asked, age);
    bitmap.close();
    showLabels(
      this.card.part(".labels"),
      labels.map(([text, x, y, ground, ink]) => ({ text, at: [x, y], ground: css(ground), ink: css(ink) })),
    );
  }
}
