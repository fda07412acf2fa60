// A map that can be dragged, pinched and zoomed. Without tiles it shows a grid of latitudes and longitudes.

import { button } from "../../lib/controls.js";
import { h, put, setStyle, svg } from "../../lib/dom.js";
import { clamp } from "../../lib/stage.js";
import { extentOf, metresAUnit, project, roundDown, unproject, wrapped } from "./projection.js";

const TILE = 256;
const [FURTHEST, NEAREST, NEAREST_FIT] = [1, 19, 16.5].map((level) => TILE * 2 ** level);
const KEYS = { ArrowLeft: [80, 0], ArrowRight: [-80, 0], ArrowUp: [0, 80], ArrowDown: [0, -80] };

export class Chart {
  #centre = [0.5, 0.5];
  #scale = FURTHEST; // pixels across the world
  #pointers = new Map();
  #dragged = 0;
  #images = new Map();
  #tiles = h("div", { class: "tiles" });
  #drawing = svg("svg");
  #ruler = h("span", { class: "ruler small" });
  #credit = h("span", { class: "credit small" });

  /** `shapes()` returns the SVG to draw. `onmove` and `onpick(position, element)` hear of the user. */
  constructor({ shapes, onmove, onpick }) {
    Object.assign(this, { shapes, onmove });
    const zoom = (text, label, factor) => button(text, () => this.#zoom(factor), { "aria-label": label });
    const surface = h("div", { class: "surface" }, this.#tiles, this.#drawing);
    this.element = h(
      "div",
      { class: "chart", tabindex: 0, role: "application", "aria-label": "Map" },
      surface,
      h("div", { class: "zoom" }, zoom("+", "Zoom in", 2), zoom("−", "Zoom out", 0.5)),
      this.#ruler,
      this.#credit,
    );
    this.#listen(surface, onpick);
    new ResizeObserver(() => this.draw()).observe(this.element);
  }

  /** `{url, credit}`, both null for no background. */
  set background(tiles) {
    this.template = tiles.url;
    this.#credit.textContent = tiles.credit ?? "";
  }

  get #size() {
    return [this.element.clientWidth, this.element.clientHeight];
  }

  /** South, west, north and east of what shows. */
  get bounds() {
    const [[north, west], [south, east]] = [[0, 0], this.#size].map((at) => unproject(this.#pointAt(at)));
    return this.#size[0] < this.#scale ? [south, west, north, east] : [south, -180, north, 180];
  }

  pixelOf(position) {
    const [x, y] = project(position);
    const offsets = [wrapped(x - this.#centre[0]), y - this.#centre[1]];
    return offsets.map((offset, axis) => +(offset * this.#scale + this.#size[axis] / 2).toFixed(1));
  }

  #pointAt = (pixel) =>
    pixel.map((at, axis) => this.#centre[axis] + (at - this.#size[axis] / 2) / this.#scale);

  /** Show all of these positions. */
  fit(positions) {
    const { middle, size } = extentOf(positions.map(project));
    this.#centre = middle;
    this.#scale = clamp(
      Math.min(...size.map((side, axis) => (0.8 * this.#size[axis]) / side)),
      FURTHEST,
      NEAREST_FIT,
    );
    this.#pan([0, 0]);
  }

  #pan([dx, dy]) {
    this.#centre = [this.#centre[0] - dx / this.#scale, clamp(this.#centre[1] - dy / this.#scale, 0, 1)];
    this.draw();
    this.onmove();
  }

  #zoom(factor, about = this.#size.map((side) => side / 2)) {
    const before = this.#pointAt(about);
    this.#scale = clamp(this.#scale * factor, FURTHEST, NEAREST);
    this.#pan(this.#pointAt(about).map((after, axis) => (after - before[axis]) * this.#scale));
  }

  #listen(surface, onpick) {
    const pixel = ({ clientX, clientY }) => {
      const { left, top } = surface.getBoundingClientRect();
      return [clientX - left, clientY - top];
    };
    let pressed;
    surface.addEventListener("pointerdown", (event) => {
      [pressed, this.#dragged] = [event.target, this.#pointers.size ? Infinity : 0];
      this.#pointers.set(event.pointerId, pixel(event));
      surface.setPointerCapture(event.pointerId);
    });
    surface.addEventListener("pointermove", (event) => this.#drag(event.pointerId, pixel(event)));
    surface.addEventListener("pointercancel", (event) => this.#pointers.delete(event.pointerId));
    surface.addEventListener("pointerup", (event) => {
      if (this.#pointers.delete(event.pointerId) && this.#dragged < 5)
        onpick(unproject(this.#pointAt(pixel(event))), pressed);
    });
    surface.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.#zoom(2 ** clamp(-event.deltaY / 300, -1, 1), pixel(event));
    });
    this.element.addEventListener("keydown", (event) => {
      if (!KEYS[event.key]) return;
      event.preventDefault();
      this.#pan(KEYS[event.key]);
    });
  }

  #drag(pointer, to) {
    const from = this.#pointers.get(pointer);
    if (!from) return;
    const other = [...this.#pointers].find(([id]) => id !== pointer)?.[1];
    const apart = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
    this.#pointers.set(pointer, to);
    this.#dragged += apart(from, to);
    if (other) this.#zoom((apart(to, other) || 1) / (apart(from, other) || 1), other);
    else this.#pan([to[0] - from[0], to[1] - from[1]]);
  }

  draw() {
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => {
      if (!this.#size[0]) return;
      if (this.template) this.#layTiles();
      put(this.#drawing, !this.template && this.#grid(), this.shapes());
      const metresAPixel = metresAUnit(this.#centre[1]) / this.#scale;
      const metres = roundDown(120 * metresAPixel);
      this.#ruler.textContent = metres < 1000 ? `${metres} m` : `${metres / 1000} km`;
      setStyle(this.#ruler, { width: `${metres / metresAPixel}px` });
    });
  }

  #layTiles() {
    const z = Math.round(Math.log2(this.#scale / TILE));
    const [count, side] = [2 ** z, this.#scale / 2 ** z];
    const [[left, top], [right, bottom]] = [[0, 0], this.#size].map((at) =>
      this.#pointAt(at).map((v) => v * count),
    );
    const shown = new Map();
    for (let y = Math.max(0, Math.floor(top)); y < Math.min(count, bottom); y++) {
      for (let x = Math.floor(left); x < right; x++) {
        const place = { z, x: ((x % count) + count) % count, y };
        const src = this.template.replace(/{([zxy])}/g, (_, name) => place[name]);
        const image = this.#images.get(`${z}/${x}/${y}`) ?? h("img", { src, alt: "" });
        setStyle(image, {
          left: `${(x - left) * side}px`,
          top: `${(y - top) * side}px`,
          width: `${side + 0.5}px`,
        });
        shown.set(`${z}/${x}/${y}`, image);
      }
    }
    this.#images = shown;
    put(this.#tiles, [...shown.values()]);
  }

  #grid() {
    const [south, west, north, east] = this.bounds;
    const along = (from, to, pixels, line) => {
      const step = roundDown(((to - from) * 220) / pixels);
      const first = Math.ceil(from / step);
      const values = Array.from({ length: Math.floor(to / step) - first + 1 }, (_, n) => (first + n) * step);
      return values.map((value) => line(+(360 * wrapped(value / 360)).toFixed(6)));
    };
    const rule = (d, x, y, degrees) => [svg("path", { d }), svg("text", { x, y }, `${degrees}°`)];
    const [width, height] = this.#size;
    const parallels = along(south, north, height, (latitude) => {
      const y = this.pixelOf([latitude, 0])[1];
      return rule(`M0 ${y}H${width}`, 6, y - 4, latitude);
    });
    const meridians = along(west, east + 360 * (east < west), width, (longitude) => {
      const x = this.pixelOf([0, longitude])[0];
      return rule(`M${x} 0V${height}`, x + 4, 14, longitude);
    });
    return svg("g", { class: "grid" }, parallels, meridians);
  }
}
