// Footage on a Stage, with a timeline to scrub. It plays the file if the browser can, and otherwise converted
// parts of it. Where there is no file, stills stand in.

import { api, apiUrl } from "../../lib/api.js";
import { button, icon } from "../../lib/controls.js";
import { h, loadStyle, put } from "../../lib/dom.js";
import { clock } from "../../lib/format.js";
import { Stage, clamp } from "../../lib/stage.js";
import { playConverted } from "./converted.js";

await loadStyle(import.meta.url);

const [PLAY, PAUSE] = ["M7 5v14l12-7z", "M8 5v14M16 5v14"];
const SPEAKER = "M4 9.5v5h3.5L12 19V5L7.5 9.5z";
const [SOUND, MUTED] = [`${SPEAKER}M15.5 9a4 4 0 0 1 0 6M18 6a8 8 0 0 1 0 12`, `${SPEAKER}M16 9.5l5 5M21 9.5l-5 5`];
const TICK_MS = 100;
const LAG_S = 0.3; // a picture further behind the clock has not been drawn, as in a hidden tab
const INSIDE_S = 0.001; // a frame's own time, rounded, may name the frame before it

const label = (element, symbol, name) => put(element, icon(symbol)).setAttribute("aria-label", name);

export class Player {
  stage = new Stage();
  time = 0;
  duration = 0;
  /** Called with the time of each frame that comes on show, to draw over it. */
  overlay = null;
  /** The <video> element, or null while stills stand in. */
  video = null;
  #footage = {};
  #loading = new AbortController();
  #frameS = 0; // how long a frame lasts
  #shownS = null; // the time of the frame on show, which lags behind `time` during a seek
  #still = h("img", { alt: "" });
  #ticker = null;
  #range = {}; // {until, loopFrom} of the present `play`
  #muted = false;
  #toggle = button("", () => (this.playing ? this.pause() : this.play()));
  #mute = button("", () => this.#setMuted(!this.#muted), { kind: "quiet", hidden: true });
  #slider = h("input", { type: "range", step: "any", "aria-label": "Time" });
  #marks = h("div", { class: "marks" });
  #clock = h("span", { class: "muted small clock" });
  #note = h("p", { class: "muted small", hidden: true });
  #transport = h(
    "div",
    { class: "transport" },
    this.#toggle,
    h("div", { class: "track" }, this.#marks, this.#slider),
    this.#clock,
    this.#mute,
  );
  element = h("div", { class: "stack player" }, this.stage.element, this.#transport, this.#note);

  /** `onMove()` is called whenever the time changes. */
  constructor(onMove) {
    this.onMove = onMove;
    this.#slider.addEventListener("input", () => ((this.#range = {}), this.seek(this.#slider.valueAsNumber)));
    this.#slider.addEventListener("keydown", (event) => this.#key(event));
    label(this.#toggle, PLAY, "Play");
    this.#setMuted(false);
  }

  get playing() {
    return this.#ticker !== null;
  }

  /**
   * Show `{base, size, duration_s, still, note, controls}`. `base` is the API path below which the footage
   * lies, or null. `still(time)` gives the address of a picture to stand in for it.
   * `seek` and `play` need not wait for this.
   */
  async load(footage) {
    this.pause();
    this.#footage = footage;
    const signal = this.#restart();
    [this.time, this.duration] = [0, footage.duration_s ?? 0];
    this.#slider.max = this.duration;
    this.#transport.hidden = footage.controls === false;
    this.#show(null);
    if (!footage.base) return;
    try {
      const about = await api("GET", `${footage.base}/footage`, { signal });
      this.#slider.max = this.duration = Math.max(this.duration, about.duration_s ?? 0);
      this.#frameS = Math.min(1 / about.frame_rate, TICK_MS / 1000); // an animation's average means little
      this.#use(about, about.direct);
    } catch (error) {
      if (!signal.aborted) this.#giveUp(error);
    }
  }

  seek(time) {
    this.time = clamp(time || 0, 0, this.duration);
    if (this.video) this.video.currentTime = this.time + INSIDE_S;
    this.#moved();
  }

  /** Play on to the end, or to the last frame before `until`. With `loopFrom`, then start again from there. */
  play(until, { loopFrom } = {}) {
    this.#range = { until, loopFrom };
    if (this.time >= this.duration - Math.max(this.#frameS, INSIDE_S)) this.seek(loopFrom ?? 0);
    this.#ticker ??= setInterval(() => this.#tick(), TICK_MS);
    this.#start();
    label(this.#toggle, PAUSE, "Pause");
  }

  pause() {
    if (!this.playing) return;
    clearInterval(this.#ticker);
    this.#ticker = null;
    label(this.#toggle, PLAY, "Play");
    this.video?.pause();
    // The clock may be a frame ahead of the picture, and a box is drawn on the picture.
    const now = this.video?.currentTime ?? this.time;
    const isShown = this.#shownS !== null && Math.abs(now - this.#shownS) < LAG_S && !this.video.seeking;
    this.seek(isShown ? this.#shownS : this.video?.seeking ? this.time : now);
  }

  /** Mark spans `{start_s, end_s, title, onclick}`, and the times of cuts, on the timeline. */
  mark(spans, cuts = []) {
    const share = (seconds) => `${(100 * seconds) / this.duration}%`;
    const span = ({ start_s, end_s, title, onclick }) =>
      h("button", {
        class: "appearance",
        tabindex: -1, // there may be hundreds, and each is in a list too
        title,
        onclick,
        style: { left: share(start_s), width: share(end_s - start_s) },
      });
    const cut = (time) => h("span", { class: "cut", style: { left: share(time) } });
    put(this.#marks, cuts.map(cut), spans.map(span));
  }

  redraw() {
    const time = this.video ? this.#shownS : this.time;
    if (time !== null) this.overlay?.(time);
  }

  /** Scroll it into view, if it is not. */
  reveal() {
    this.element.scrollIntoView({ block: "nearest" });
  }

  #restart() {
    this.#loading.abort();
    return (this.#loading = new AbortController()).signal;
  }

  #use(about, direct) {
    const [{ base, still }, signal] = [this.#footage, this.#restart()];
    const video = h("video", { playsinline: true, preload: "auto", poster: still?.(this.time) });
    const listen = (type, listener) => video.addEventListener(type, listener, { signal });
    const fail = (error) => signal.aborted || (direct ? this.#use(about, false) : this.#giveUp(error));
    listen("error", () => fail(new Error("This browser cannot decode the video.")));
    listen("loadedmetadata", () => direct && !video.videoWidth && fail());
    listen("ended", () => this.#finish());
    listen("pause", () => video.paused && !video.ended && this.pause()); // by a headset's button, say
    for (const type of ["waiting", "seeking"]) listen(type, () => (this.stage.busy = !direct));
    for (const type of ["playing", "seeked", "canplay"]) listen(type, () => (this.stage.busy = false));
    const onFrame = (_, { mediaTime }) => {
      if (signal.aborted) return;
      video.requestVideoFrameCallback(onFrame);
      this.#shownS = mediaTime;
      this.redraw();
      if (this.playing && !video.seeking && mediaTime + 1.5 * this.#frameS > this.#range.until) this.#finish();
    };
    video.requestVideoFrameCallback(onFrame);
    signal.addEventListener("abort", () => (video.removeAttribute("src"), video.load())); // ends its downloads
    if (direct) video.src = apiUrl(`${base}/video`);
    video.currentTime = this.time + INSIDE_S;
    video.muted = this.#muted;
    if (!direct) playConverted(video, base, about, this.duration, signal).catch(fail);
    this.#show(video);
    this.#mute.hidden = !about.sound;
    if (this.playing) this.#start();
  }

  #start() {
    this.video?.play().catch((error) => {
      // A browser may allow only silent playing, unless that follows straight on a tap.
      if (error.name !== "NotAllowedError") return;
      if (this.#muted) return this.pause();
      this.#setMuted(true);
      this.#start();
    });
  }

  #giveUp(error) {
    this.#restart();
    this.#show(null, `${error.message}${this.#footage.still ? " Its keyframes are shown." : ""}`);
  }

  #show(video, reason) {
    [this.video, this.#shownS, this.#mute.hidden, this.stage.busy] = [video, null, true, false];
    this.stage.show(video ?? this.#still, this.#footage.size ?? [16, 9]);
    this.#note.textContent = [reason, this.#footage.note].filter(Boolean).join(" ");
    this.#note.hidden = !this.#note.textContent;
    this.#moved();
  }

  #tick() {
    if (this.video?.seeking) return;
    this.time = Math.min(this.video?.currentTime ?? this.time + TICK_MS / 1000, this.duration);
    if (this.time >= (this.#range.until ?? Infinity) || (!this.video && this.time >= this.duration)) this.#finish();
    else this.#moved();
  }

  /** Stop on the last frame of what was to be played, though the next may have been shown already. */
  #finish() {
    const { until, loopFrom } = this.#range;
    if (!this.playing) return;
    if (loopFrom !== undefined) return (this.seek(loopFrom), this.#start());
    this.pause();
    const isEnd = !(until < this.duration - this.#frameS / 2);
    this.seek(isEnd ? this.duration : until - Math.max(this.#frameS / 2, 2 * INSIDE_S));
  }

  #moved() {
    this.#slider.value = this.time;
    this.#slider.setAttribute("aria-valuetext", clock(this.time));
    this.#clock.textContent = `${clock(this.time)} / ${clock(this.duration)}`;
    if (!this.video) {
      const source = this.#footage.still?.(this.time);
      if (!source) this.#still.removeAttribute("src");
      else if (this.#still.src !== source) this.#still.src = source;
      this.redraw();
    }
    this.onMove?.();
  }

  /** On the slider, arrows step by a frame, or with Shift by a second, and the space bar plays. */
  #key(event) {
    const sign = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!sign && event.key !== " ") return;
    event.preventDefault();
    if (!sign) return this.#toggle.click();
    this.pause();
    this.seek(this.time + sign * (event.shiftKey || !this.video ? 1 : this.#frameS));
  }

  #setMuted(muted) {
    this.#muted = muted;
    if (this.video) this.video.muted = muted;
    label(this.#mute, muted ? MUTED : SOUND, muted ? "Sound on" : "Sound off");
  }
}
