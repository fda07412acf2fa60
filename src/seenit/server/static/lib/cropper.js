// Marking the object in a photo that is to be learned, so that what it lies on is left out.

import { api } from "./api.js";
import { BoxPicker } from "./box.js";
import { button, openDialog, taskButton } from "./controls.js";
import { h, put } from "./dom.js";
import { colourOf } from "./format.js";
import { openPhoto } from "./photo.js";
import { Stage } from "./stage.js";

function boundsOf(outline) {
  const [xs, ys] = [0, 1].map((axis) => outline.map((corner) => corner[axis]));
  const [x, y] = [Math.min(...xs), Math.min(...ys)];
  return [x, y, Math.max(...xs) - x, Math.max(...ys) - y].map(Math.round);
}

/** A photo with a suggested outline. A box that the user draws takes its place. */
export class Cropper {
  #outline = null;
  stage = new Stage();
  picker = new BoxPicker(this.stage, () => this.#draw());
  #whole = button("Whole photo", () => {
    this.picker.set([0, 0, ...this.stage.size]);
    this.#draw();
  });
  buttons = [this.picker.button, this.#whole];

  constructor() {
    this.picker.button.lastChild.replaceWith("Adjust");
  }

  show(image, size, outline, box = null) {
    this.stage.show(image, size);
    this.#outline = outline;
    this.picker.firstBox = outline && boundsOf(outline);
    this.picker.set(box);
    this.#draw();
  }

  /** The fields of a form that adds the marked part: `box` or `outline`, or neither for the whole photo. */
  get fields() {
    const { box } = this.picker;
    if (box) return box.join() === [0, 0, ...this.stage.size].join() ? {} : { box: box.join() };
    return this.#outline ? { outline: JSON.stringify(this.#outline) } : {};
  }

  #draw() {
    const marks = this.#outline && !this.picker.box ? [{ colour: colourOf(0), outline: this.#outline }] : [];
    this.stage.draw(marks, { veil: true });
  }
}

/**
 * Open a dialog that asks which part of a photo to learn. It starts with `box`, or else with what stands out.
 * If nothing does, it starts with the whole photo or, for one that was taken `inScene`, with its middle.
 * `choices` maps each button's text to `async (fields) => done`; the last is the main one.
 */
export async function openCropper(title, file, choices, { box, extra, inScene = false } = {}) {
  const [{ image, size }, suggested] = await Promise.all([
    openPhoto(file),
    api("POST", "outline", { body: file }),
  ]);
  const cropper = new Cropper();
  const middle = inScene && !suggested.found ? [...size, ...size].map((side) => Math.round(side / 3)) : null;
  cropper.show(image, size, suggested.found ? suggested.outline : null, box ?? middle);
  const buttons = Object.entries(choices).map(([text, use], index, all) =>
    taskButton(text, async () => (await use(cropper.fields)) && dialog.close(), {
      kind: index === all.length - 1 ? "primary end" : "",
    }),
  );
  const advice =
    "Only the marked part is learned. Keep it to the thing itself, without the desk or the shelf.";
  const content = h("div", { class: "stack cropping" });
  put(
    content,
    cropper.stage.element,
    h("div", { class: "row" }, cropper.buttons),
    h("p", { class: "muted small" }, advice),
    extra,
  );
  const dialog = openDialog(title, content, h("footer", null, buttons));
  return dialog;
}

/** Add a photo as a new item, or to `fields.item`. Resolves to the outcome. */
export function addPhoto(file, fields) {
  const body = new FormData();
  body.append("photo", file, file.name ?? "photo.jpg");
  for (const [name, value] of Object.entries(fields)) body.append(name, value);
  return api("POST", "items", { body });
}
