// A video on a Stage, with a timeline to scrub. Keyframes stand in where the file cannot be played.

import { apiUrl, thumbnailUrl } from "../../lib/api.js";
import { button, icon } from "../../lib/controls.js";
import { h, put } from "../../lib/dom.js";
import { clock, colourOf, spanOf } from "../../lib/format.js";
import { session } from "../../lib/session.js";
import { Stage, clamp } from "../../lib/stage.js";

const [PLAY, PAUSE] = ["M7 5v14l12-7z", "M8 5v14M16 5v14"];
const TICK_MS = 100;
const SETTLE_MS = 250; // without scrubbing, before a sharp frame is fetched
const AT_BEST_S = 0.05;

export class Player {
  stage = new Stage();
  timeline = null;
  time = 0;
  #video = null; // the element, while this browser can play the file
  #still = h("img", { alt: "" });
  #hits = [];
  #ticker = null;
  #settling = null;
  #toggle = button("", () => (this.#ticker ? this.pause() : this.play()));
  #slider = h("input", { type: "range", step: "any", "aria-label": "Time" });
  #marks = h("div", { class: "marks" });
  #clock = h("span", { class: "muted small clock" });
  #note = h("p", { class: "muted small" });
  element = h(
    "div",
    { class: "stack player" },
    this.stage.element,
    h(
      "div",
      { class: "transport" },
      this.#toggle,
      h("div", { class: "track" }, this.#marks, this.#slider),
      this.#clock,
    ),
    this.#note,
  );

  /** `onMove()` is called whenever another frame comes on show. */
  constructor(onMove) {
    this.onMove = onMove;
    this.#slider.addEventListener("input", () => this.seek(this.#slider.valueAsNumber));
  }

  get duration() {
    return this.timeline.duration_s ?? this.timeline.indexed_s;
  }

  load(timeline) {
    this.pause();
    this.timeline = timeline;
    this.keyframes = timeline.shots.flatMap((shot) => shot.keyframes);
    this.#slider.max = this.duration;
    if (timeline.playable) this.#useFile();
    else if (!session.rights.includes("footage"))
      this.#useKeyframes("The owner has not published the footage, so its keyframes are shown.");
    else this.#useKeyframes("The server does not have the file, so its keyframes are shown.");
    this.seek(this.keyframes[0]?.time_s ?? 0);
  }

  seek(time) {
    this.time = clamp(time || 0, 0, this.duration);
    if (this.#video) this.#video.currentTime = this.time;
    this.#moved();
  }

  play() {
    if (this.time >= this.duration - AT_BEST_S) this.seek(0);
    this.#video?.play().catch(() => {}); // it was paused again, or the keyframes have taken over
    this.#ticker ??= setInterval(() => this.#tick(), TICK_MS);
    this.#label(PAUSE, "Pause");
  }

  pause() {
    this.#label(PLAY, "Play");
    if (!this.#ticker) return;
    this.#ticker = clearInterval(this.#ticker);
    this.#video?.pause();
    this.time = Math.min(this.#video?.currentTime ?? this.time, this.duration);
    this.#moved();
  }

  /** Mark the cuts, and those of a search's hits that lie in this video. */
  mark(hits) {
    if (!this.timeline) return;
    this.#hits = hits.filter((hit) => hit.id === this.timeline.id).sort((a, b) => a.start_s - b.start_s);
    const share = (seconds) => `${(100 * seconds) / this.duration}%`;
    const appearance = (hit) =>
      h("button", {
        class: "appearance",
        title: `${spanOf(hit)}: show its best moment`,
        style: { left: share(hit.start_s), width: share(hit.end_s - hit.start_s) },
        onclick: () => (this.pause(), this.seek(hit.best_s)),
      });
    const cut = (shot) => h("span", { class: "cut", style: { left: share(shot.start_s) } });
    put(this.#marks, this.timeline.shots.slice(1).map(cut), this.#hits.map(appearance));
  }

  #useFile() {
    const src = apiUrl(`items/${this.timeline.id}/video`);
    const video = h("video", { src, playsinline: true, preload: "auto" });
    const giveUp = () => {
      if (video === this.#video)
        this.#useKeyframes("The file cannot be played here, so its keyframes are shown.");
    };
    video.addEventListener("error", giveUp);
    video.addEventListener("loadedmetadata", () => video.videoWidth || giveUp());
    this.#show(video, "");
  }

  #useKeyframes(reason) {
    this.#show(null, reason);
    this.#showKeyframe();
  }

  #show(video, reason) {
    const { size, complete, indexed_s, damage } = this.timeline;
    this.#video?.pause();
    this.#video = video;
    this.stage.show(video ?? this.#still, size ?? [16, 9]);
    const notes = [reason, damage, !complete && `Only the first ${clock(indexed_s)} is indexed so far.`];
    this.#note.textContent = notes.filter(Boolean).join(" ");
    this.#note.hidden = !this.#note.textContent;
  }

  #tick() {
    this.time = this.#video?.currentTime ?? this.time + TICK_MS / 1000;
    if (this.#video ? this.#video.paused : this.time >= this.duration) this.pause();
    else this.#moved();
  }

  #moved() {
    this.#slider.value = this.time;
    this.#slider.setAttribute("aria-valuetext", clock(this.time));
    this.#clock.textContent = `${clock(this.time)} / ${clock(this.duration)}`;
    const best = this.#hits.filter((hit) => !this.#ticker && Math.abs(hit.best_s - this.time) < AT_BEST_S);
    this.stage.draw(best.map((hit) => ({ colour: colourOf(0), outline: hit.outline_in_item })));
    if (!this.#video) this.#showKeyframe();
    this.onMove();
  }

  #showKeyframe() {
    const { id, playable } = this.timeline;
    const keyframe = this.keyframes.findLast((each) => each.start_s <= this.time) ?? this.keyframes[0];
    const source = keyframe && thumbnailUrl(id, keyframe.view);
    if (source && this.#still.src !== source) this.#still.src = source;
    clearTimeout(this.#settling);
    const sharpen = () => (this.#still.src = apiUrl(`items/${id}/frame`, { time_s: this.time }));
    if (playable && !this.#ticker) this.#settling = setTimeout(sharpen, SETTLE_MS);
  }

  #label(symbol, name) {
    put(this.#toggle, icon(symbol)).setAttribute("aria-label", name);
  }
}
