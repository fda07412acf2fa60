import { put, svg } from "./dom.js";

const MOST_LINES = 36; // more would hide the pictures

/** Lines that join a hit's matched points on two Stages, both inside the positioned element `parent`. */
export class MatchLines {
  #element = svg("svg", { class: "match-lines", "aria-hidden": "true" });
  #joined = null;

  constructor(parent) {
    parent.append(this.#element);
    new ResizeObserver(() => this.#draw()).observe(parent);
    parent.addEventListener("animationend", () => this.#draw());
  }

  /** Pass `{points, from, to, colour}`, or null for no lines. */
  join(joined) {
    this.#joined = joined;
    this.#draw();
  }

  #draw() {
    if (!this.#joined) return put(this.#element);
    const { points, from, to, colour } = this.#joined;
    const { left, top } = this.#element.getBoundingClientRect();
    const place = (stage, point) => stage.clientPoint(point).map((value, axis) => value - [left, top][axis]);
    const stride = Math.ceil(points.length / MOST_LINES);
    const lines = points
      .filter((_, index) => index % stride === 0)
      .map((point) => `M${place(from, point)}L${place(to, point.slice(2))}`);
    return put(this.#element, svg("path", { d: lines.join(""), style: { "--colour": colour } }));
  }
}
