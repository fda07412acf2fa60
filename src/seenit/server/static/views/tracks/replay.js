// Plays a hit on the plot: the objects that matched in colour, and whatever else moved at the time in grey.

import { toggle } from "../../lib/controls.js";
import { h, put, svg } from "../../lib/dom.js";
import { clock } from "../../lib/format.js";
import { pointsOf } from "./plot.js";

const LONGEST_S = 12; // longer hits are speeded up
const REST_S = 0.8; // before it starts again

/** A time that counts from 1970 as "2024-05-31 14:01:00", or else null. Times without a zone are stored as UTC. */
export const dateText = (seconds) =>
  seconds > 1e8 && seconds < 1e10 ? new Date(seconds * 1000).toISOString().slice(0, 19).replace("T", " ") : null;

/** When a hit happened, as the command line words it. */
export function spanText({ start_s, end_s }) {
  const [start, end] = [start_s, end_s].map(timeText);
  if (!dateText(start_s) || !dateText(end_s)) return `${start} – ${end}`;
  return `${start} – ${end.replace(start.slice(0, 11), "")} UTC`;
}

/** A time of a recording: a date if it has one, otherwise as a player shows it. */
function timeText(seconds) {
  if (dateText(seconds)) return dateText(seconds);
  const tenths = Math.round(Math.abs(seconds) * 10);
  return `${seconds <= -0.05 ? "−" : ""}${clock(tenths / 10)}.${tenths % 10}`;
}

/** Interpolate rows that start with their time. */
export function valuesAt(samples, time) {
  const next = samples.findIndex(([t]) => t >= time);
  if (next <= 0) return samples.at(next).slice(1);
  const [before, after] = [samples[next - 1], samples[next]];
  const share = (time - before[0]) / (after[0] - before[0]);
  return before.map((value, axis) => value + share * (after[axis] - value)).slice(1);
}

export function between(samples, start, end) {
  const inside = pointsOf(samples.filter(([t]) => t > start && t < end));
  return [valuesAt(samples, start), ...inside, valuesAt(samples, end)];
}

export class Replay {
  hit = null;
  playing = toggle("Play", () => this.run(), { symbol: "M7 4.5v15l12-7.5z" });
  slider = h("input", { type: "range", min: 0, max: 1, step: "any", "aria-label": "Time in the hit" });
  time = h("span", { class: "muted small time" });
  element = h("div", { class: "row replay", hidden: true }, this.playing, this.slider, this.time);

  constructor(plot) {
    this.plot = plot;
    this.slider.addEventListener("input", () => {
      this.playing.pressed = false;
      this.draw(this.slider.valueAsNumber);
    });
  }

  /** `matched` tracks each have a `colour`. */
  start(hit, matched, others) {
    Object.assign(this, { hit, matched, others, moving: svg("g") });
    const routes = matched.map(({ samples, colour }) =>
      this.plot.arrow(between(samples, hit.start_s, hit.end_s), "route", colour),
    );
    put(this.plot.replay, routes, this.moving);
    this.element.hidden = false;
    this.playing.pressed = !matchMedia("(prefers-reduced-motion: reduce)").matches;
    this.draw(1);
    this.run();
  }

  stop() {
    this.playing.pressed = false;
    this.element.hidden = true;
    put(this.plot.replay);
  }

  run() {
    cancelAnimationFrame(this.frame);
    const length = Math.min(Math.max(this.hit.end_s - this.hit.start_s, 0.5), LONGEST_S);
    const began = performance.now() / 1000 - (this.slider.valueAsNumber % 1) * length;
    const step = () => {
      if (!this.playing.pressed) return;
      this.draw(Math.min(((performance.now() / 1000 - began) % (length + REST_S)) / length, 1));
      this.frame = requestAnimationFrame(step);
    };
    step();
  }

  draw(share) {
    const { hit, plot } = this;
    const now = hit.start_s + share * (hit.end_s - hit.start_s);
    const at = (samples) => `translate(${plot.place(valuesAt(samples, now))})`;
    const bystanders = this.others
      .filter(({ samples }) => samples[0][0] <= now && now <= samples.at(-1)[0])
      .map(({ samples }) => svg("circle", { class: "bystander", r: 5, transform: at(samples) }));
    const movers = this.matched.map(({ samples, colour, object }) =>
      svg(
        "g",
        { class: "mover", style: { "--colour": colour } },
        svg("path", { d: plot.outline(between(samples, hit.start_s, now)) }),
        svg("circle", { r: 10, transform: at(samples) }),
        svg("text", { x: 14, y: -12, transform: at(samples) }, object),
      ),
    );
    put(this.moving, bystanders, movers);
    this.slider.value = share;
    this.time.textContent = timeText(now);
  }
}
