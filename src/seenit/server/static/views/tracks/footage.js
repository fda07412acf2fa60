// A camera's video with a box on everything that was tracked. The plot lies over it, for sketches and routes.

import { api } from "../../lib/api.js";
import { button } from "../../lib/controls.js";
import { h, put } from "../../lib/dom.js";
import { Player } from "../video/player.js";
import { clipLink } from "../video/saving.js";
import { between, valuesAt } from "./replay.js";

const WINDOW_S = 20; // boxes are fetched for this long at a time
const WINDOWS_KEPT = 6;
const AROUND_S = 8; // and this far beyond, which is also the most of a chosen object's way on either side
const SLACK_S = 0.08; // not every frame has a sample
const LEAST_WAY = { seconds: 2, lengths: 2 };
const SAME_WAY = 0.4; // how far from its way another may keep, in its own lengths
const FINGER_PX = 14;
const BYSTANDER = "#f2f5f9";

const isThere = ({ samples }, time) => samples[0][0] - SLACK_S <= time && time <= samples.at(-1)[0] + SLACK_S;
const cornersOf = ([x, y, width, height]) => [
  [x, y],
  [x + width, y],
  [x + width, y + height],
  [x, y + height],
];

export class Footage {
  video = null; // the CameraVideo on show
  #windows = new Map();
  #colours = new Map(); // of the objects that matched
  #inView = [];
  player = new Player();
  #choices = h("div", { class: "row choices" });
  #saving = h("span", { class: "end" });
  element = h("div", { class: "stack" }, this.player.element, h("div", { class: "row" }, this.#choices, this.#saving));

  /** `onChoose({selection, path, max_distance})` hears of an object that the user wants more like. */
  constructor(plot, onChoose) {
    Object.assign(this, { plot, onChoose });
    this.player.overlay = (time) => this.#draw(time);
  }

  /** Show a recording's video at a time of that recording. Throws if the server cannot show it. */
  async open(recording, video, time, signal) {
    const base = `tracks/${recording.id}/videos/${video.number}`;
    await api("GET", `${base}/footage`, { signal });
    Object.assign(this, { recording, video, base });
    this.#windows.clear();
    await this.player.load({ base, size: video.size, duration_s: video.duration_s, note: video.note });
    this.player.stage.frame.append(this.plot.element);
    this.player.seek(time - video.offset_s);
  }

  close() {
    this.stop();
    this.video = null;
    this.player.load({ base: null });
  }

  /** Play a hit. `matched` tracks each have a `colour`. */
  start(hit, matched) {
    const [start, end] = [hit.start_s, hit.end_s].map((time) => Math.max(time - this.video.offset_s, 0));
    this.#colours = new Map(matched.map(({ object, colour }) => [object, colour]));
    put(
      this.plot.replay,
      matched.map(({ samples, colour }) => this.plot.arrow(between(samples, hit.start_s, hit.end_s), "route", colour)),
    );
    const play = () => (this.player.seek(start), this.player.play(end));
    this.player.mark([{ start_s: start, end_s: end, title: "Play the hit again", onclick: play }], []);
    put(this.#saving, end > start && clipLink(this.base, start, end));
    if (matchMedia("(prefers-reduced-motion: reduce)").matches) this.player.seek(start);
    else play();
  }

  stop() {
    if (!this.video) return;
    this.#colours.clear();
    this.player.pause();
    this.player.mark([], []);
    put(this.#saving);
    this.player.redraw();
  }

  /** Return what is at a point of the picture, or within a finger's width of it. */
  objectAt([x, y]) {
    const slack = (FINGER_PX * this.video.size[0]) / this.player.stage.frame.clientWidth;
    const away = ({ box }) => [Math.abs(x - box[0] - box[2] / 2), Math.abs(y - box[1] - box[3] / 2)];
    return this.#inView
      .filter((each) => away(each).every((distance, axis) => distance < each.box[2 + axis] / 2 + slack))
      .sort((a, b) => Math.hypot(...away(a)) - Math.hypot(...away(b)))[0];
  }

  /** Take a few seconds of an object's way about now, and more of it if it stood still. */
  choose({ track: { object, samples }, box, now }) {
    let path, start_s, end_s;
    for (let reach = LEAST_WAY.seconds; reach <= AROUND_S; reach++) {
      [start_s, end_s] = [Math.max(now - reach, samples[0][0]), Math.min(now + reach, samples.at(-1)[0])];
      path = between(samples, start_s, end_s);
      const far = Math.max(...path.map(([x, y]) => Math.hypot(x - path[0][0], y - path[0][1])));
      if (far > LEAST_WAY.lengths * Math.max(box[2], box[3])) break;
    }
    const cameras = [this.video.camera];
    const selection = { recording: this.recording.id, objects: [object], cameras, start_s, end_s };
    this.onChoose({ selection, path, max_distance: SAME_WAY * Math.max(box[2], box[3]) });
  }

  #draw(time) {
    if (!this.video) return;
    const now = time + this.video.offset_s;
    this.#tracksAt(time + WINDOW_S / 4); // so that playing does not wait for them
    this.#inView = this.#tracksAt(time)
      .filter((track) => isThere(track, now))
      .map((track) => ({ track, now, box: valuesAt(track.timedBoxes, now) }));
    this.player.stage.draw(
      this.#inView.map(({ track: { object }, box }) => {
        const colour = this.#colours.get(object);
        const text = (colour || !this.#colours.size) && object;
        return { outline: cornersOf(box), colour: colour ?? BYSTANDER, dashed: !colour, text };
      }),
    );
    this.#offer(this.#inView.map(({ track }) => track.object));
  }

  /** The same as a click on the picture, for the keyboard and for small screens. */
  #offer(names) {
    if (this.offered === (this.offered = JSON.stringify(names))) return;
    const choice = (name) =>
      button(name, () => this.choose(this.#inView.find(({ track }) => track.object === name)), {
        kind: "quiet",
        "aria-label": `Find more like ${name}`,
      });
    const lead = names.length ? "More like" : "Nothing moves at this moment.";
    put(this.#choices, h("span", { class: "muted small" }, lead), names.map(choice));
  }

  /** Return the tracks about a time of the video, or none until they have come. */
  #tracksAt(time) {
    const number = Math.floor(time / WINDOW_S);
    if (!this.#windows.has(number)) {
      const tracks = [];
      const from = this.video.offset_s + number * WINDOW_S;
      const selection = {
        recording: this.recording.id,
        cameras: [this.video.camera],
        start_s: from - AROUND_S,
        end_s: from + WINDOW_S + AROUND_S,
      };
      this.#windows.set(number, tracks);
      if (this.#windows.size > WINDOWS_KEPT) this.#windows.delete(this.#windows.keys().next().value);
      api("POST", "tracks/samples", { json: { selection } }).then(
        (found) => {
          for (const track of found)
            tracks.push({ ...track, timedBoxes: track.samples.map(([t], at) => [t, ...track.boxes[at]]) });
          this.player.redraw();
        },
        () => this.#windows.delete(number), // asked for again with the next frame
      );
    }
    return this.#windows.get(number) ?? [];
  }
}
