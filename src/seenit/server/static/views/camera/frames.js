// The camera for a collection whose model the scanner cannot run, such as a preset: the server searches its frames.

import { api, pause } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { colourOf } from "../../lib/format.js";
import { distinct, markOf } from "../../lib/hits.js";
import { jpegOf } from "../../lib/photo.js";
import { Stage } from "../../lib/stage.js";
import { closeCamera, frameSizeOf, openCamera } from "../../scanner/camera.js";
import { keyOf } from "../../scanner/things.js";

const PAUSE_MS = 300;

/** It has those of the members and events of <seenit-scanner> that the Camera view uses. */
export class FrameSender extends EventTarget {
  facing = "environment";
  hits = [];
  #video = Object.assign(h("video", { playsinline: true, "aria-label": "Camera" }), { muted: true });
  #canvas = h("canvas");
  #stage = new Stage();
  #ranks = new Map(); // a thing keeps the colour of its first sighting
  #run = null;
  element = this.#stage.element;

  colourOf = (hit) => colourOf(this.#rankOf(hit));

  async start(given) {
    this.stop();
    const run = (this.#run = { sent_bytes: 0, received_bytes: 0 });
    if (!given) run.stream = await openCamera({ facingMode: this.facing });
    if (this.#run !== run) return closeCamera(run.stream);
    this.#video.srcObject = given ?? run.stream;
    await this.#video.play().catch(() => {}); // it was stopped meanwhile
    for (; this.#run === run; await pause(PAUSE_MS))
      if (this.#video.videoWidth && !document.hidden) await this.#look(run);
  }

  stop() {
    closeCamera(this.#run?.stream);
    this.#run = this.#video.srcObject = null;
    this.hits = [];
  }

  async #look(run) {
    const [width, height] = frameSizeOf(this.#video);
    if (this.#stage.media !== this.#video || String(this.#stage.size) !== String([width, height]))
      this.#stage.show(this.#video, [width, height]);
    Object.assign(this.#canvas, { width, height }).getContext("2d").drawImage(this.#video, 0, 0, width, height);
    const body = await jpegOf(this.#canvas, 0.7);
    const result = await api("POST", "search", { body, query: { unlogged: true } }).catch(() => null);
    if (this.#run !== run) return;
    const before = this.hits.map(keyOf).sort().join();
    this.hits = distinct(result?.hits ?? []);
    this.#stage.draw(this.hits.map((hit) => markOf(hit, this.#rankOf(hit))));
    if (this.hits.map(keyOf).sort().join() !== before) this.dispatchEvent(new Event("found"));
    run.sent_bytes += body.size;
    run.received_bytes += result ? JSON.stringify(result).length : 0;
    this.dispatchEvent(new CustomEvent("frame", { detail: { ...run, online: result !== null } }));
  }

  #rankOf(hit) {
    if (!this.#ranks.has(keyOf(hit))) this.#ranks.set(keyOf(hit), this.#ranks.size);
    return this.#ranks.get(keyOf(hit));
  }
}
