// The stored tracks of one camera, on which paths are sketched and hits replayed.

import { put, svg } from "../../lib/dom.js";

const [WIDTH, HEIGHT, MARGIN] = [1000, 640, 24];
const CLICK_PX = 6; // a hand moves this far without meaning to
const DEGREE = Math.PI / 180;

const wrapped = (degrees) => degrees - 360 * Math.round(degrees / 360);

/** Mercator about the meridian `middle`, with y running south like a picture's. */
const globe = (middle) => ({
  flatten: ([lon, lat]) => [wrapped(lon - middle), -Math.asinh(Math.tan(lat * DEGREE)) / DEGREE],
  restore: ([x, y]) => [wrapped(x + middle), Math.atan(Math.sinh(-y * DEGREE)) / DEGREE],
});
const PLANE = { flatten: (point) => point, restore: (point) => point };

/** The x and y of samples, which start with their time. */
export const pointsOf = (samples) => samples.map((sample) => sample.slice(1));

export class Plot {
  backdrop = svg("g", { class: "backdrop" });
  replay = svg("g");
  sketches = svg("g");
  element = svg(
    "svg",
    { class: "plot", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": "The stored tracks" },
    this.backdrop,
    this.replay,
    this.sketches,
  );

  /** `onStroke(points)` hears of each path that the user draws, in the tracks' own coordinates.
   * `onPress(point)` may return what to do if the press turns out to be a click. */
  constructor(onStroke, onPress) {
    this.element.addEventListener("pointerdown", (event) => {
      if (event.isPrimary && !event.button && this.centre) this.follow(event, onStroke, onPress);
    });
  }

  /** Draw these tracks faintly. Given the `size` of a picture that the plot lies on, it frames that. */
  show(tracks, geographic, size) {
    this.projection = geographic ? globe(tracks[0]?.samples[0][1] ?? 0) : PLANE;
    this.height = size ? (WIDTH * size[1]) / size[0] : HEIGHT;
    this.element.setAttribute("viewBox", `0 0 ${WIDTH} ${this.height}`);
    if (size) [this.centre, this.scale] = [size.map((side) => side / 2), WIDTH / size[0]];
    else this.frame(tracks);
    this.backdrop.style.setProperty("--strength", Math.min(0.7, 4 / Math.sqrt(tracks.length)));
    put(
      this.backdrop,
      tracks.map((track) => svg("path", { d: this.outline(pointsOf(track.samples)) })),
    );
  }

  /** Fit the view to these tracks, leaving out the wildest samples. */
  frame(tracks) {
    const flat = tracks.flatMap((track) => pointsOf(track.samples)).map(this.projection.flatten);
    const ranges = [0, 1].map((axis) => {
      const sorted = Float64Array.from(flat, (point) => point[axis]).sort();
      const wild = Math.floor(sorted.length / 200);
      return [sorted[wild] ?? 0, sorted.at(-1 - wild) ?? 1];
    });
    this.centre = ranges.map(([low, high]) => (low + high) / 2);
    const room = [WIDTH, HEIGHT].map((side) => side - 2 * MARGIN);
    this.scale = Math.min(...ranges.map(([low, high], axis) => room[axis] / (high - low || 1e-6)));
  }

  place(point) {
    const [x, y] = this.projection.flatten(point);
    return [(x - this.centre[0]) * this.scale + WIDTH / 2, (y - this.centre[1]) * this.scale + this.height / 2];
  }

  outline(points) {
    const placed = points.map((point) => this.place(point).map((value) => value.toFixed(1)));
    return `M${placed.join("L")}`;
  }

  /** A path from a dot to an arrowhead. */
  arrow(points, kind, colour) {
    const placed = points.map((point) => this.place(point));
    const [[cx, cy], [x, y]] = [placed[0], placed.at(-1)];
    const from = placed.findLast((point) => Math.hypot(point[0] - x, point[1] - y) > 14);
    const angle = from && Math.atan2(y - from[1], x - from[0]) / DEGREE;
    return svg(
      "g",
      { class: kind, style: { "--colour": colour } },
      svg("path", { d: this.outline(points) }),
      svg("circle", { cx, cy, r: 5 }),
      from &&
        svg("path", {
          class: "head",
          d: "M-12-7 0 0-12 7",
          transform: `translate(${x} ${y}) rotate(${angle})`,
        }),
    );
  }

  showSketches(paths) {
    put(
      this.sketches,
      paths.map((points) => this.arrow(points, "sketch", "#fff")),
    );
  }

  follow(down, onStroke, onPress) {
    const { element } = this;
    const points = [];
    const stroke = this.sketches.appendChild(svg("g"));
    const stop = new AbortController();
    const listen = (type, act) => element.addEventListener(type, act, { signal: stop.signal });
    let last = null;
    const extend = ({ clientX, clientY }) => {
      const at = new DOMPoint(clientX, clientY).matrixTransform(element.getScreenCTM().inverse());
      if (last && Math.hypot(at.x - last.x, at.y - last.y) < 4) return;
      last = at;
      const flat = [at.x - WIDTH / 2, at.y - this.height / 2].map(
        (value, axis) => value / this.scale + this.centre[axis],
      );
      points.push(this.projection.restore(flat));
      put(stroke, this.arrow(points, "sketch", "#fff"));
    };
    element.setPointerCapture(down.pointerId);
    extend(down);
    const click = onPress(points[0]);
    let dragged = false;
    listen("pointermove", (event) => {
      if (!event.isPrimary) return;
      dragged ||= Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) > CLICK_PX;
      extend(event);
    });
    listen("lostpointercapture", () => {
      stop.abort();
      stroke.remove();
      if (dragged && points.length > 1) onStroke(points);
      else click?.();
    });
  }
}
