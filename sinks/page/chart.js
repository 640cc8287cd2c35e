// Charts the last day of a card's lines and zones, and offers the rows as a file.
import { address, getJson } from "./api.js";
import { element, setText } from "./dom.js";

const REFRESH_MS = 60000;
const HOURS_PER_TICK = 4;
const SERIES = {
  line: { in: "in", out: "out" },
  zone: { entered: "entered", max_occupancy: "most inside" },
};

const clock = (time) => new Date(time).toLocaleTimeString([], { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });

function part(className, style, ...children) {
  const made = Object.assign(element("div", ...children), { className });
  Object.assign(made.style, style);
  return made;
}

export class Chart {
  constructor(card) {
    this.card = card;
    this.query = { name: card.name, timezone: Intl.DateTimeFormat().resolvedOptions().timeZone };
    card.part(".download").href = address("history.csv", this.query);
    card.part(".show-history").onclick = ({ target }) => {
      const shown = card.part(".history").hidden;
      card.part(".history").hidden = !shown;
      target.setAttribute("aria-pressed", shown);
      this.refresh();
    };
  }

  async refresh() {
    clearTimeout(this.timer);
    if (this.card.part(".history").hidden || !this.card.root.isConnected) return;
    this.timer = setTimeout(() => this.refresh(), REFRESH_MS);
    const note = this.card.part(".history-note");
    try {
      const shapes = new Map();
      for (const row of await getJson("history", this.query)) {
        const key = `${row.kind} ${row.name}`;
        shapes.set(key, [...(shapes.get(key) ?? []), row]);
      }
      this.card.part(".charts").replaceChildren(...[...shapes.values()].map(figure));
      setText(note, shapes.size ? "The last day, by quarter hours. Hatched: not tracking." : "Nothing is counted yet.");
    } catch (error) {
      this.card.part(".charts").replaceChildren();
      setText(note, `No history: ${error.message}`);
    }
  }
}

// One line's or zone's rows, as two series of bars: one upwards and one downwards.
function figure(rows) {
  const series = Object.entries(SERIES[rows[0].kind]);
  const top = Math.max(1, ...rows.flatMap((row) => series.map(([key]) => row[key] ?? 0)));
  const legend = series.map(([key, word], index) => {
    const values = rows.map((row) => row[key] ?? 0);
    const total = key === "max_occupancy" ? Math.max(...values) : values.reduce((sum, value) => sum + value);
    return part(`legend series${index}`, {}, `${total} ${word}`);
  });
  const columns = rows.map((row) => {
    const [start, end] = [new Date(row.start), Math.min(new Date(row.end), Date.now())];
    const tracked = Math.min(1, row.tracked_seconds / Math.max(1, (end - start) / 1000));
    const bars = series.map(([key], index) =>
      part(`bar series${index}`, { height: `${(50 * Math.max(0, row[key] ?? 0)) / top}%` }),
    );
    const column = part("interval", {}, part("untracked", { opacity: 1 - tracked }), ...bars);
    const counts = series.map(([key, word]) => `${row[key] ?? 0} ${word}`).join(", ");
    column.title = `${clock(start)}: ${row.tracked_seconds ? `${counts}; tracking for ${Math.round(100 * tracked)}%` : "not tracking"}`;
    if (start.getHours() % HOURS_PER_TICK === 0 && start.getMinutes() === 0) column.dataset.tick = clock(start);
    return column;
  });
  const caption = element("figcaption", element("b", rows[0].name), ...legend);
  return element("figure", caption, part("plot", {}, part("scale", {}, String(top)), ...columns));
}
