// Where the things that a search found are in each frame. The server follows them, a few seconds at a time.

import { api } from "../../lib/api.js";

const PART_S = 4; // the most that one request may follow
const LEAD_S = 3; // how early the next seconds are asked for
const SLACK_S = 0.002;
const MOST_HELD = 200;

export class Outlines {
  #hits = [];
  #parts = new Map(); // "hit/part" -> its frames
  #asking = null; // the request that is under way
  #cancel = new AbortController();

  /** `onNews()` is called when more has become known. */
  constructor(onNews) {
    this.onNews = onNews;
  }

  /** Follow these hits, which lie in one video. */
  reset(hits) {
    this.#cancel.abort();
    this.#cancel = new AbortController();
    this.#hits = hits.filter((hit) => hit.outline_in_item && hit.query_start_s == null);
    this.#parts = new Map();
  }

  /** The outlines in the frame of this time. One that is not known for this very frame is left out. */
  at(time) {
    const now = time + SLACK_S;
    return this.#hits.flatMap((hit, index) => {
      if (now + LEAD_S < hit.start_s || now >= hit.end_s) return [];
      const frames = this.#frames(hit, index, Math.max(now, hit.start_s));
      if (now + LEAD_S < hit.end_s) this.#frames(hit, index, now + LEAD_S);
      else this.#frames(hit, index, hit.end_s - SLACK_S);
      if (Math.abs(hit.best_s - time) < SLACK_S) return [hit.outline_in_item];
      const outline = now >= hit.start_s && frames?.findLast((frame) => frame.time_s <= now)?.outline;
      return outline ? [outline] : [];
    });
  }

  /** Resolve once the outlines at this time are known. */
  async fetch(time) {
    const now = time + SLACK_S;
    const isAwaited = (hit, index) => hit.start_s <= now && now < hit.end_s && !this.#frames(hit, index, now);
    while (this.#hits.some(isAwaited)) await this.#asking;
  }

  /** Without the footage, only the keyframe in which a hit was placed has an outline. */
  onKeyframe(view) {
    return this.#hits.filter((hit) => hit.view === view).map((hit) => hit.outline_in_item);
  }

  #frames(hit, index, time) {
    const part = Math.floor(time / PART_S);
    const key = `${index}/${part}`;
    if (!this.#parts.has(key) && !this.#asking) this.#asking = this.#ask(hit, part, key);
    return this.#parts.get(key);
  }

  /** One request at a time, so that scrubbing cannot pile up work. */
  async #ask(hit, part, key) {
    const [parts, { signal }] = [this.#parts, this.#cancel];
    const json = {
      best_s: hit.best_s,
      outline: hit.outline_in_item,
      points: hit.points.map((pair) => pair.slice(2)),
      start_s: Math.max(hit.start_s, part * PART_S),
      end_s: Math.min(hit.end_s, (part + 1) * PART_S),
    };
    if (parts.size >= MOST_HELD) parts.delete(parts.keys().next().value);
    // The video plays just as well without an outline.
    parts.set(key, await api("POST", `items/${hit.id}/outlines`, { json, signal }).catch(() => []));
    this.#asking = null;
    this.onNews();
  }
}
