// A picture with outlines, tags and dots over it. All coordinates are pixels of the full picture.

import { h, put, setStyle, svg } from "./dom.js";

const TAG_ROWS = [0, 1, -1, 2, -2, 3, -3, 4, -4, 5, -5];
const TAG_GAP_PX = 3;

const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
const pathThrough = (points) => `M${points.join("L")}Z`;
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export class Stage {
  size = [4, 3];
  /** An SVG in the picture's coordinates, for a view's own drawing. `draw` replaces what is in it. */
  overlay = svg("svg", { preserveAspectRatio: "none", "aria-hidden": "true" });
  #media = h("img", { alt: "" });
  #tags = h("div");
  frame = h("div", { class: "stage-frame" }, this.#media, this.overlay, this.#tags);
  element = h("div", { class: "stage" }, this.frame);

  constructor() {
    new ResizeObserver(() => this.#spreadTags()).observe(this.frame);
  }

  /** Show an img, video or canvas whose picture is `size` = [width, height]. */
  show(media, size) {
    if (media !== this.#media) this.#media.replaceWith(media);
    [this.#media, this.size] = [media, size];
    setStyle(this.frame, { "--aspect": size[0] / size[1] });
    this.overlay.setAttribute("viewBox", `0 0 ${size.join(" ")}`);
    return this.draw([]);
  }

  get media() {
    return this.#media;
  }

  set busy(busy) {
    this.element.classList.toggle("busy", busy);
  }

  /** Draw marks: `{colour, outline?, text?, dots?, chosen?, dashed?}`. `veil` darkens what no outline holds. */
  draw(marks, { veil = false } = {}) {
    // Look-alikes share one place, where the chosen mark, or else the first, must lie on top.
    const stacked = [...marks].reverse().sort((a, b) => Boolean(a.chosen) - Boolean(b.chosen));
    const outlined = stacked.filter((mark) => mark.outline);
    put(this.overlay, veil && outlined.length > 0 && this.#veil(outlined), stacked.map(shapes));
    put(
      this.#tags,
      outlined.filter((mark) => mark.text).map((mark) => this.#tag(mark)),
    );
    this.#spreadTags();
    return this;
  }

  /** Where a pointer event lies in the picture, held within its edges. */
  pointOf({ clientX, clientY }) {
    const { left, top, width, height } = this.frame.getBoundingClientRect();
    return [
      clamp((clientX - left) / width, 0, 1) * this.size[0],
      clamp((clientY - top) / height, 0, 1) * this.size[1],
    ];
  }

  /** Where a point of the picture lies in the window. */
  clientPoint([x, y]) {
    const { left, top, width, height } = this.frame.getBoundingClientRect();
    return [left + (x / this.size[0]) * width, top + (y / this.size[1]) * height];
  }

  /** Move each tag to the nearest row where it covers no better one. With no such row, it is left out. */
  #spreadTags() {
    const tags = [...this.#tags.children].reverse();
    if (tags.length < 2) return;
    for (const tag of tags) Object.assign(tag.style, { marginTop: "", visibility: "" });
    const [frame, ...boxes] = [this.frame, ...tags].map((element) => element.getBoundingClientRect());
    const taken = [];
    const isFree = (box) =>
      box.top >= frame.top && box.bottom <= frame.bottom && !taken.some((other) => overlap(box, other));
    boxes.forEach(({ x, y, width, height }, index) => {
      const rows = TAG_ROWS.map((row) => new DOMRect(x, y + row * (height + TAG_GAP_PX), width, height));
      const free = index === 0 ? rows[0] : rows.find(isFree);
      if (free) taken.push(free);
      Object.assign(tags[index].style, free ? { marginTop: `${free.y - y}px` } : { visibility: "hidden" });
    });
  }

  #veil(marks) {
    const id = `veil-${Math.random()}`;
    const whole = { width: "100%", height: "100%" };
    const holes = marks.map((mark) => svg("path", { d: pathThrough(mark.outline) }));
    return [
      svg("mask", { id }, svg("rect", { ...whole, fill: "#fff" }), holes),
      svg("rect", { ...whole, class: "veil", mask: `url(#${id})` }),
    ];
  }

  /** A tag sits on the middle of its outline's highest edge, and slides inwards near the picture's sides. */
  #tag({ outline, text, colour }) {
    const middles = outline.map((corner, index) =>
      corner.map((value, axis) => (value + outline.at(index - 1)[axis]) / 2),
    );
    const highest = middles.reduce((best, middle) => (middle[1] < best[1] ? middle : best));
    const [x, y] = highest.map((value, axis) => clamp((100 * value) / this.size[axis], 0, 100));
    const shift = x < 15 || x > 85 ? x : 50;
    const style = {
      "--colour": colour,
      left: `${x}%`,
      top: `clamp(16px, ${y}%, 100% - 16px)`,
      translate: `${-shift}% -50%`,
    };
    return h("span", { class: "tag clipped", style }, text);
  }
}

function shapes({ colour, outline, dots, chosen, dashed }) {
  const kind = ["outline", chosen && "chosen", dashed && "dashed"].filter(Boolean).join(" ");
  const d = dots?.map((dot) => `M${dot}h0`).join("");
  return svg(
    "g",
    { style: { "--colour": colour } },
    outline && svg("path", { class: kind, d: pathThrough(outline) }),
    d && [svg("path", { class: "dot-rim", d }), svg("path", { class: "dot", d })],
  );
}
