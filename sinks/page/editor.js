// A card's editor: its buttons, and loading and saving the shapes.
import { getJson, json, Refusal, request } from "./api.js";
import { setText } from "./dom.js";
import { Draft } from "./draft.js";
import { GroundCheck, groundLack } from "./ground.js";
import { showRows } from "./rows.js";
import { Sketch } from "./sketch.js";

const SAVE_TIMEOUT_MS = 120000;
const HINTS = {
  zones: "Click the corners, on the ground where feet will be. Click the first again to finish.",
  lines: "Click both ends, on the ground. The arrow points in.",
  ignored: "Click the corners of a region in which nobody is tracked. Click the first again to finish.",
  ground: "Click four or more marks far apart on the floor, and type the place of each in metres.",
  none: "Drag a shape or a corner to move it, or the middle of an edge to add a corner.",
};

export class Editor {
  draft = null;

  constructor(card) {
    this.card = card;
    this.subject = { section: card.section, name: card.name };
    this.sketch = new Sketch(card);
    this.ground = new GroundCheck((grid, text, wrong) => {
      this.sketch.grid = grid;
      this.sketch.paint();
      this.say(".ground-note", text, wrong);
    });
    this.starters = card.root.querySelectorAll("[data-draw]");
    for (const button of this.starters) {
      const kind = button.dataset.draw;
      button.onclick = () => this.draft.select(null, null, this.draft.state.drawing === kind ? null : kind);
    }
    card.part(".edit").onclick = () => (this.isOpen ? this.leave() : this.open());
    card.part(".undo").onclick = () => this.draft.undo();
    card.part(".save").onclick = () => this.save();
    card.part(".close").onclick = () => this.close();
    card.part(".copy").onclick = () => {
      // navigator.clipboard does not exist on a page served over plain HTTP to another machine.
      getSelection().selectAllChildren(card.part(".toml"));
      document.execCommand("copy");
    };
    card.root.addEventListener("keydown", (event) => {
      const isUndo = (event.ctrlKey || event.metaKey) && event.key === "z";
      if (isUndo && !event.target.matches("input")) this.draft?.undo();
    });
    addEventListener("beforeunload", (event) => this.draft?.changed && event.preventDefault());
  }

  get isOpen() {
    return this.draft !== null;
  }

  async open() {
    try {
      this.begin(await getJson("shapes", this.subject));
      this.card.root.scrollIntoView({ block: "nearest" });
    } catch (error) {
      this.say(".outcome", `The shapes cannot be edited: ${error.message}`, true);
    }
  }

  begin(saved) {
    this.draft = new Draft(saved, () => this.render());
    this.render();
  }

  close() {
    this.draft = null;
    this.render();
  }

  // Closes, unless that would lose work.
  leave() {
    if (this.draft.changed) this.say(".outcome", "Press Save, or Discard to drop your changes.", true);
    else this.close();
  }

  // Escape ends the drawing, then the selection, then the editor. Returns whether the editor was open.
  escape() {
    if (!this.draft) return false;
    if (this.draft.state.drawing) this.draft.select(this.draft.selected);
    else if (this.draft.selected) this.draft.select(null);
    else this.leave();
    return true;
  }

  async save() {
    this.draft.select(this.draft.selected);
    const [body, lack] = [this.draft.toJSON(), groundLack(this.draft.groundPoints)];
    if (lack) return this.say(".outcome", `Not saved. ${lack}`, true);
    this.say(".outcome", "Saving…", false);
    // Nothing can be edited meanwhile, since the answer replaces the draft.
    const parts = [this.card.part(".editor"), this.sketch.canvas];
    for (const part of parts) part.inert = true;
    try {
      const response = await request("shapes", this.subject, { method: "PUT", body, timeout: SAVE_TIMEOUT_MS });
      if (response.status === 409) return this.offer(await response.json());
      this.begin(await json(response));
      this.say(".outcome", "Saved and applied.", false);
    } catch (error) {
      const unsure = "The service did not answer, so the shapes may not be saved. Try again.";
      this.say(".outcome", error instanceof Refusal ? `Not saved: ${error.message}` : unsure, true);
    } finally {
      for (const part of parts) part.inert = false;
      this.card.part(this.draft?.changed ? ".save" : ".close").focus();
    }
  }

  offer({ reason, toml }) {
    this.say(".outcome", `Not saved: ${reason}`, true);
    this.card.part(".toml").textContent = toml;
    this.card.part(".offer").hidden = !toml;
  }

  say(selector, text, wrong) {
    setText(this.card.part(selector), text);
    this.card.part(selector).classList.toggle("wrong", wrong);
  }

  render() {
    const { card, draft } = this;
    const hadFocus = card.root.contains(document.activeElement);
    card.root.classList.toggle("editing", this.isOpen);
    card.part(".edit").setAttribute("aria-pressed", this.isOpen);
    card.part(".editor").hidden = this.sketch.canvas.hidden = !draft;
    card.part(".offer").hidden = true;
    this.say(".outcome", "", false);
    this.sketch.draft = draft;
    this.sketch.paint();
    if (draft) {
      const { drawing } = draft.state;
      for (const button of this.starters) button.setAttribute("aria-pressed", button.dataset.draw === drawing);
      this.sketch.canvas.classList.toggle("drawing", Boolean(drawing));
      setText(card.part(".hint"), HINTS[drawing ?? "none"]);
      setText(card.part(".close"), draft.changed ? "Discard" : "Close");
      card.part(".undo").disabled = !draft.past.length;
      card.part(".save").disabled = !draft.changed;
      showRows(card.part(".shapes"), draft, this.sketch.canvas);
      this.ground.check(draft.groundPoints);
    }
    // A control that has just gone would take the keyboard out of the card with it.
    const focused = document.activeElement;
    if (hadFocus && (!card.root.contains(focused) || focused.disabled || !focused.offsetParent)) {
      card.part(draft ? ".sketch" : ".edit").focus({ preventScroll: true });
    }
  }
}
