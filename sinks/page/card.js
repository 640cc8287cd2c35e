// What the cards of cameras and sites share: a picture that is polled while it is on screen, the
// ages of what is shown, the editor and the chart.
import { Age } from "./age.js";
import { Chart } from "./chart.js";
import { fromTemplate, setText, sleep } from "./dom.js";
import { Editor } from "./editor.js";

const PICTURE_MS = 66;
const RETRY_MS = 1000;
// A browser has six connections to a host. Pictures must leave some for health and for saving.
const MAX_PICTURE_REQUESTS = 3;
const lanes = Array.from({ length: MAX_PICTURE_REQUESTS }, () => Promise.resolve());

function inTurn(task) {
  const result = lanes.shift().then(task);
  lanes.push(Promise.allSettled([sleep(PICTURE_MS), result]));
  return result;
}

// A subclass gives `refreshPicture`, `condition`, and the `space` that its shapes are in.
export class Card {
  pictureAge = new Age();
  figuresAge = new Age();

  constructor(section, name) {
    Object.assign(this, { section, name, root: fromTemplate("card") });
    this.root.classList.add(section);
    this.root.setAttribute("aria-label", name);
    this.part("h2").textContent = name;
    this.part(".picture").setAttribute("aria-label", `The picture of ${name}`);
    this.editor = new Editor(this);
    this.chart = new Chart(this);
    this.part(".enlarge").onclick = () => this.enlarge(!this.root.classList.contains("large"));
    this.root.addEventListener("keydown", ({ key }) => {
      if (key === "Escape" && !this.editor.escape()) this.enlarge(false);
    });
    this.observer = new IntersectionObserver((seen) => (this.visible = seen.at(-1).isIntersecting));
    this.observer.observe(this.part(".picture"));
    document.querySelector("main").append(this.root);
    this.keepPictureFresh();
  }

  part(selector) {
    return this.root.querySelector(selector);
  }

  remove() {
    this.observer.disconnect();
    this.editor.close();
    this.root.remove();
  }

  enlarge(large) {
    this.part(".enlarge").setAttribute("aria-pressed", this.root.classList.toggle("large", large));
    const window = this.part(".window");
    window.scrollLeft = (window.scrollWidth - window.clientWidth) / 2;
  }

  async keepPictureFresh() {
    while (this.root.isConnected) {
      const pause = sleep(PICTURE_MS);
      const covered = document.querySelector(".large") && !this.root.classList.contains("large");
      if (this.visible && !covered && !document.hidden) {
        await inTurn(() => this.refreshPicture()).catch(() => sleep(RETRY_MS));
      }
      await pause;
    }
  }

  pictureShown(aspect, asked, age) {
    this.part(".stage").style.setProperty("--aspect", aspect);
    this.part(".stage").classList.remove("empty");
    this.pictureAge.renew(asked, age);
    this.showCondition();
  }

  update({ editable, history }) {
    this.part(".edit").hidden = !editable || this.part(".stage").classList.contains("empty");
    this.part(".show-history").hidden = !history;
  }

  // Runs on a timer as well, since what is not renewed must turn grey without any answer.
  showCondition() {
    const { word, level, problem, blind } = this.condition();
    setText(this.part(".state"), word);
    this.part(".state").dataset.level = level;
    setText(this.part(".problem"), problem);
    this.part(".stage").classList.toggle("stale", blind || this.pictureAge.stale);
    setText(this.part(".picture-age"), this.pictureAge.stale ? `Picture ${this.pictureAge.text}` : "");
    this.part(".figures").classList.toggle("stale", this.figuresAge.stale);
    setText(this.part(".figures-age"), this.figuresAge.stale ? `Figures ${this.figuresAge.text}` : "");
  }
}
