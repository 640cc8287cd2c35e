// Keeps a card for each site and camera, and polls for their health.
import { getJson } from "./api.js";
import { Camera } from "./camera.js";
import { setText, sleep } from "./dom.js";
import { Site } from "./site.js";

const STATUS_MS = 500;
const TIMEOUT_MS = 10000;
const TICK_MS = 200;
const [cameras, sites] = [new Map(), new Map()];
let connected = null;

async function refresh(path, cards, Kind) {
  const asked = performance.now();
  const listed = await getJson(path, {}, { timeout: TIMEOUT_MS });
  for (const [name, card] of cards) {
    if (listed.some((entry) => entry.name === name)) continue;
    card.remove();
    cards.delete(name);
  }
  for (const entry of listed) {
    if (!cards.has(entry.name)) cards.set(entry.name, new Kind(entry.name));
    cards.get(entry.name).update(entry, asked);
  }
}

function summary() {
  if (connected === null) return "Connecting…";
  const all = [...cameras.values()];
  if (!connected || all.some((camera) => camera.answerAge.stale)) return "The service does not answer; trying again";
  const healthy = all.filter((camera) => camera.healthy).length;
  return `${healthy} of ${all.length} ${all.length === 1 ? "camera" : "cameras"} healthy`;
}

function tick() {
  for (const card of [...cameras.values(), ...sites.values()]) card.showCondition();
  setText(document.querySelector("#summary"), summary());
}

setInterval(tick, TICK_MS);
for (;;) {
  const pause = sleep(STATUS_MS);
  if (!document.hidden) {
    const answers = await Promise.allSettled([refresh("sites", sites, Site), refresh("cameras", cameras, Camera)]);
    connected = answers.every(({ status }) => status === "fulfilled");
    tick();
  }
  await pause;
}
