// What the element shows: the video, with outlines and names over it.

import { colourOf, keyOf, nameOf } from "./things.js";

const MARKUP = `
  <video part="video" playsinline aria-label="Camera"></video>
  <slot></slot>
  <svg preserveAspectRatio="xMidYMid slice" aria-hidden="true"></svg>
  <div class="tags" aria-live="polite"></div>
  <div class="notice" part="notice" hidden><p role="status"></p><button part="button" hidden></button></div>`;

const STYLE = `
  :host { display: block; position: relative; width: 100%; aspect-ratio: var(--camera-aspect, 4 / 3);
    overflow: hidden; background: #101413; color: #fff; font: 15px/1.4 system-ui, sans-serif; }
  :host([hidden]), [hidden] { display: none !important; }
  video, slot, svg, .tags { display: block; position: absolute; inset: 0; width: 100%; height: 100%; }
  video { object-fit: cover; }
  svg, .tags { pointer-events: none; }
  :host([plain]) :is(svg, .tags) { opacity: 0; }
  polygon { fill: color-mix(in srgb, var(--colour) 10%, transparent); stroke: var(--colour); stroke-width: 3px;
    stroke-linejoin: round; vector-effect: non-scaling-stroke; }
  .tag { position: absolute; top: 0; left: 0; box-sizing: border-box; max-width: 80%; padding: 3px 11px;
    overflow: hidden; border-radius: 99px; background: var(--colour); color: #101413; font-weight: 650;
    text-overflow: ellipsis; white-space: nowrap; }
  .notice { position: absolute; top: 12px; left: 50%; box-sizing: border-box; width: max-content; max-width: 90%;
    padding: 8px 16px; border-radius: 16px; background: #1f2624; text-align: center; translate: -50%; }
  .notice.middle { top: 50%; translate: -50% -50%; }
  p { margin: 0; }
  button { min-height: 44px; margin: 10px 0 6px; padding: 0 20px; border: 0; border-radius: 99px;
    background: #4fd6b8; color: #05261f; font: inherit; font-weight: 650; cursor: pointer; }`;

const MARGIN_PX = 18;
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export class Overlay {
  box = [0, 0]; // the element's size
  frame = [4, 3]; // that of the frames, in whose pixels outlines are
  #marks = new Map();
  #colours = new Map(); // a thing keeps the colour of its first sighting
  #root;
  #sheet = new CSSStyleSheet();

  constructor(host) {
    this.#root = Object.assign(host.attachShadow({ mode: "open" }), { innerHTML: MARKUP });
    this.#sheet.replaceSync(STYLE);
    this.#root.adoptedStyleSheets = [this.#sheet]; // a strict security policy forbids <style>
    this.video = Object.assign(this.#root.querySelector("video"), { muted: true });
    new ResizeObserver(([{ contentRect }]) => (this.box = [contentRect.width, contentRect.height])).observe(
      host,
    );
  }

  /** The element's pixels to one of a frame's. The video covers the element. */
  get zoom() {
    return Math.max(this.box[0] / this.frame[0], this.box[1] / this.frame[1]);
  }

  resize(frame) {
    this.frame = frame;
    this.#sheet.cssRules[0].style.setProperty("--camera-aspect", frame.join(" / "));
    this.#root.querySelector("svg").setAttribute("viewBox", `0 0 ${frame.join(" ")}`);
  }

  colourOf(hit) {
    const key = keyOf(hit);
    if (!this.#colours.has(key)) this.#colours.set(key, colourOf(this.#colours.size));
    return this.#colours.get(key);
  }

  /** Say something or, without `text`, nothing. With an `action`, offer a button. */
  say(text, { middle = true, action, onclick } = {}) {
    const [notice, words, button] = [".notice", "p", "button"].map((name) => this.#root.querySelector(name));
    Object.assign(notice, { hidden: !text }).classList.toggle("middle", middle);
    words.textContent = text ?? "";
    Object.assign(button, { hidden: !action, textContent: action ?? "", onclick });
  }

  /** `hits` is a Map, whose keys last from frame to frame. */
  draw(hits) {
    for (const [key, mark] of this.#marks) {
      if (hits.has(key)) continue;
      for (const element of mark) element.remove();
      this.#marks.delete(key);
    }
    for (const [key, hit] of hits) {
      if (!this.#marks.has(key)) this.#marks.set(key, this.#markOf(hit));
      const [outline, tag] = this.#marks.get(key);
      outline.setAttribute("points", hit.outline.join(" "));
      if (tag.textContent !== nameOf(hit)) tag.textContent = nameOf(hit);
      tag.style.transform = this.#placeOf(hit.outline);
    }
  }

  #markOf(hit) {
    const outline = document.createElementNS("http://www.w3.org/2000/svg", "polygon");
    const tag = Object.assign(document.createElement("span"), { className: "tag", part: "tag" });
    for (const element of [outline, tag]) element.style.setProperty("--colour", this.colourOf(hit));
    outline.setAttribute("part", "outline");
    this.#root.querySelector("svg").append(outline);
    this.#root.querySelector(".tags").append(tag);
    return [outline, tag];
  }

  /** A tag sits above its outline's middle, and slides inwards near the element's sides. */
  #placeOf(outline) {
    const [xs, ys] = [0, 1].map((axis) =>
      outline.map((corner) => (corner[axis] - this.frame[axis] / 2) * this.zoom + this.box[axis] / 2),
    );
    const x = clamp(xs.reduce((sum, each) => sum + each) / xs.length, 0, this.box[0]);
    const y = clamp(Math.min(...ys), MARGIN_PX, this.box[1] - MARGIN_PX);
    return `translate(clamp(4px, ${x}px - 50%, ${this.box[0] - 4}px - 100%), calc(${y}px - 50%))`;
  }
}
