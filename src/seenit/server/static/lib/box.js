// Choosing a region of a Stage, by mouse, finger or keyboard.

import { ICONS, toggle } from "./controls.js";
import { h, setStyle } from "./dom.js";
import { clamp } from "./stage.js";

const SMALLEST = 0.02; // of the picture's side; a smaller drag is a click
const KEY_STEP = 0.03;
const CORNER_REACH_PX = 28;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const HELP = "Region. Arrow keys move it, with Shift they resize it, and Escape clears it.";

const between = ([x0, y0], [x1, y1]) => [
  Math.min(x0, x1),
  Math.min(y0, y1),
  Math.abs(x1 - x0),
  Math.abs(y1 - y0),
];

export class BoxPicker {
  /** [x, y, width, height] in the picture's pixels, or null. */
  box = null;
  /** The box that the button starts with; by default the middle of the picture. */
  firstBox = null;
  /** Starts and clears a box. A finger needs it, as a drag over a picture without a box scrolls the page. */
  button = toggle("Region", (pressed) => (pressed ? this.#start() : this.#commit(null)), {
    symbol: ICONS.box,
  });
  #element = h("div", {
    class: "box",
    tabindex: 0,
    role: "group",
    "aria-label": HELP,
    hidden: true,
    onkeydown: (event) => this.#key(event),
  });

  /** `onChange(box)` is called when the user has drawn, moved or cleared the box. */
  constructor(stage, onChange) {
    Object.assign(this, { stage, onChange });
    stage.frame.classList.add("boxable");
    stage.frame.append(this.#element);
    stage.frame.addEventListener("pointerdown", (event) => this.#drag(event));
  }

  /** Show a box, or none, without calling `onChange`. */
  set(box) {
    this.box = box;
    this.#element.hidden = !box;
    this.button.pressed = Boolean(box);
    this.stage.frame.classList.toggle("boxing", Boolean(box));
    if (!box) return;
    const [left, top, width, height] = box.map(
      (value, index) => `${(100 * value) / this.stage.size[index % 2]}%`,
    );
    setStyle(this.#element, { left, top, width, height });
  }

  #commit(box) {
    this.set(box?.map(Math.round) ?? null);
    this.onChange(this.box);
  }

  #start() {
    const [width, height] = this.stage.size;
    this.#commit(this.firstBox ?? [width / 4, height / 4, width / 2, height / 2]);
    this.#element.focus();
  }

  #moved([x, y, width, height], [right, down]) {
    const [fullWidth, fullHeight] = this.stage.size;
    return [clamp(x + right, 0, fullWidth - width), clamp(y + down, 0, fullHeight - height), width, height];
  }

  /** How the pointer's place gives the box: by its corner it resizes, inside it moves, and elsewhere it draws. */
  #gesture(event) {
    const [start, box] = [this.stage.pointOf(event), this.box];
    if (box) {
      const [x, y] = this.stage.clientPoint([box[0] + box[2], box[1] + box[3]]);
      if (Math.hypot(event.clientX - x, event.clientY - y) < CORNER_REACH_PX)
        return (point) => between(box, point);
      if (event.target === this.#element)
        return (point) => this.#moved(box, [point[0] - start[0], point[1] - start[1]]);
    }
    return (point) => between(start, point);
  }

  #drag(down) {
    if (down.button !== 0 || (down.pointerType === "touch" && !this.box)) return;
    const [{ frame, size }, before, boxAt] = [this.stage, this.box, this.#gesture(down)];
    const dragging = new AbortController();
    const listen = (type, listener) => frame.addEventListener(type, listener, { signal: dragging.signal });
    frame.setPointerCapture(down.pointerId);
    listen("pointermove", (event) => this.set(boxAt(this.stage.pointOf(event))));
    listen("pointercancel", () => this.set(before));
    listen("lostpointercapture", () => dragging.abort());
    listen("pointerup", (event) => {
      const box = boxAt(this.stage.pointOf(event));
      if (box[2] > SMALLEST * size[0] && box[3] > SMALLEST * size[1]) this.#commit(box);
      else if (before) this.#commit(null);
      else this.set(null);
    });
  }

  #key(event) {
    if (event.key === "Escape") {
      event.preventDefault(); // or a dialog round it would close too
      this.#commit(null);
      this.button.focus();
    }
    if (!ARROWS[event.key]) return;
    event.preventDefault();
    const { size } = this.stage;
    const step = ARROWS[event.key].map((sign, axis) => sign * KEY_STEP * size[axis]);
    const side = (axis) =>
      clamp(this.box[2 + axis] + step[axis], KEY_STEP * size[axis], size[axis] - this.box[axis]);
    this.#commit(event.shiftKey ? [this.box[0], this.box[1], side(0), side(1)] : this.#moved(this.box, step));
  }
}
