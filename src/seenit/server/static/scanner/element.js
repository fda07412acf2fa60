// <seenit-scanner src="URL">: the camera, the drawing and the events. Two workers do the rest.

import { closeCamera, frameOf, openCamera } from "./camera.js";
import { SeenitError } from "./errors.js";
import { folderUrl } from "./files.js";
import { DEFAULT_FOV, within } from "./hits.js";
import { Overlay } from "./overlay.js";
import { keyOf } from "./things.js";
import { Thread } from "./threads.js";
import { Watch } from "./watch.js";

const SOURCE = ["src", "key", "session", "where", "text"]; // attributes that name the collection
const CAMERA = ["facing", "fov", "side"];
const SIDE = 640;
const OFFLINE = {
  packed: "Offline: some things cannot be named until the network is back.",
  connected: "Offline: only things that were seen before can be named.",
};

export class SeenitScanner extends (globalThis.HTMLElement ?? Object) {
  static observedAttributes = [...SOURCE, ...CAMERA];
  static {
    for (const name of this.observedAttributes) {
      Object.defineProperty(this.prototype, name, {
        get() {
          return this.getAttribute(name);
        },
        set(value) {
          if (value == null) this.removeAttribute(name);
          else
            this.setAttribute(
              name,
              typeof value === "object" && name === "where" ? JSON.stringify(value) : value,
            );
        },
      });
    }
  }

  /** The latest answer of the watch, while it runs. */
  latest = null;
  #overlay = new Overlay(this);
  #opened = null; // the threads, and a promise of what they hold
  #run = null; // from `start` to `stop`
  #hits = new Map();

  get video() {
    return this.#overlay.video;
  }

  get hits() {
    return [...this.#hits.values()];
  }

  get frameSize() {
    return this.#overlay.frame;
  }

  /** In the element's pixels: the CSS `perspective` under which a pose lies on its thing. */
  get focalLength() {
    const { frame, zoom } = this.#overlay;
    return (zoom * Math.max(...frame)) / 2 / Math.tan((Number(this.fov ?? DEFAULT_FOV) * Math.PI) / 360);
  }

  colourOf = (hit) => this.#overlay.colourOf(hit);

  connectedCallback() {
    queueMicrotask(() => this.#startByItself()); // once the page's own script has set it up
  }

  disconnectedCallback() {
    this.stop();
    this.#close();
  }

  attributeChangedCallback(name, before, now) {
    if (before === now) return;
    const run = this.#run;
    if (run) this.stop();
    if (SOURCE.includes(name)) this.#close();
    if (run) this.start(run.given).catch(() => {});
    else if (SOURCE.includes(name)) queueMicrotask(() => this.#startByItself());
  }

  #startByItself() {
    if (this.isConnected && this.src && !this.#run && !this.hasAttribute("manual"))
      this.start().catch(() => {});
  }

  /** Open the camera, or use a MediaStream of the caller's, and scan until `stop`. */
  async start(given) {
    this.stop();
    const run = (this.#run = { given });
    const proceed = () => this.#run === run;
    try {
      const fov = within("fov", Number(this.fov ?? DEFAULT_FOV), 1, 170);
      const side = within("side", Number(this.side ?? SIDE), 160, 1280);
      this.#overlay.say("Loading…");
      const opened = this.#open();
      const stream =
        given ??
        (await openCamera({ facingMode: this.facing ?? "environment", width: side, height: 0.75 * side }));
      if (!given) run.stream = stream;
      if (!proceed()) return closeCamera(run.stream);
      const ended = () => proceed() && this.#fail(new SeenitError("The camera has stopped."), given);
      stream.getVideoTracks()[0].addEventListener("ended", ended);
      this.video.srcObject = stream;
      const [{ module, kind }] = await Promise.all([opened.about, this.video.play()]);
      if (!proceed()) return;
      const following = opened.quick.object("following", "start", "follow", "take", "hurry");
      await following.start(module);
      if (!proceed()) return;
      opened.slow.object("worker", "startLooking").startLooking();
      const looking = opened.slow.object("looking", "listen", "look", "close");
      run.watch = new Watch(following, looking, { fov, patient: false });
      this.#overlay.say();
      this.#scan(run, side, kind);
      this.#tell("ready");
    } catch (error) {
      if (!proceed()) return;
      this.#fail(error, given);
      throw error;
    }
  }

  stop() {
    const run = this.#run;
    if (!run) return;
    this.#run = this.latest = this.video.srcObject = null;
    run.watch?.close();
    closeCamera(run.stream);
    this.#overlay.say();
    this.#show([]);
  }

  /** Search a picture or, by default, what the camera shows now. */
  search = async (image, options) =>
    (await this.#source()).search(image ?? (await frameOf(this.video)), options);

  /** Name the landmark in view. Without `near`, the browser asks the visitor for the position. */
  async locate({ near, ...options } = {}) {
    const image = await frameOf(this.video);
    return (await this.#source()).locate(image, { near: near ?? (await position()), ...options });
  }

  thumbnail = async ({ id, view }) => (await this.#source()).thumbnail({ id, view });

  keptShare = async () => (await this.#source()).keptShare();

  keepOffline = async (onProgress) => (await this.#source()).keepOffline(onProgress);

  #open() {
    if (this.#opened) return this.#opened;
    const opened = (this.#opened = { slow: new Thread(), quick: new Thread() });
    const { src, key, session, where, text } = this;
    const onProgress = (share) => this.#run && this.#overlay.say(`Loading… ${Math.round(100 * share)}%`);
    opened.about = folderUrl(src).then(({ href }) =>
      opened.slow.object("worker", "open").open(href, { key, session, where, text }, onProgress),
    );
    opened.about.then(
      ({ module, ...about }) => this.#tell("open", about),
      () => this.#opened === opened && this.#close(), // so that the next call tries again
    );
    return opened;
  }

  #close() {
    for (const thread of [this.#opened?.slow, this.#opened?.quick]) thread?.close();
    this.#opened = null;
  }

  async #source() {
    const opened = this.#open();
    await opened.about;
    return opened.slow.object("source", "search", "locate", "thumbnail", "keptShare", "keepOffline");
  }

  /** A frame that comes while the last is being followed waits, and gives way to a newer one. */
  async #scan(run, side, kind) {
    let arrived;
    const expect = () => (arrived = new Promise((resolve) => this.video.requestVideoFrameCallback(resolve)));
    try {
      for (expect(); await arrived, this.#run === run;) {
        expect();
        if (!this.video.videoWidth) continue; // the camera is turning
        const time_s = performance.now() / 1000;
        const { width, height, data } = await frameOf(this.video, side, run.watch.spare);
        if (this.#run !== run) return;
        const seen = await run.watch.step({ width, height, data, transfer: [data.buffer] }, time_s);
        if (this.#run !== run) return;
        if (String([width, height]) !== String(this.frameSize)) this.#overlay.resize([width, height]);
        if (seen.online !== (this.latest?.online ?? true))
          this.#overlay.say(!seen.online && OFFLINE[kind], { middle: false });
        this.latest = seen;
        this.#show(seen.hits);
        this.#tell("frame", seen);
      }
    } catch (error) {
      if (this.#run !== run) return;
      this.#fail(error, run.given);
      this.#close(); // the engine may have stopped halfway
    }
  }

  #show(hits) {
    const [before, now] = [this.#hits, new Map()];
    for (const hit of hits) if (!now.has(keyOf(hit))) now.set(keyOf(hit), hit);
    this.#overlay.draw((this.#hits = now));
    for (const [key, hit] of before) if (!now.has(key)) this.#tell("lost", hit);
    for (const [key, hit] of now)
      if (this.#hits === now) this.#tell(before.has(key) ? "moved" : "found", hit);
  }

  #fail(error, given) {
    this.stop();
    this.#overlay.say(error.message, {
      action: "Try again",
      onclick: () => this.start(given).catch(() => {}),
    });
    this.dispatchEvent(new CustomEvent("error", { detail: error })); // if it bubbled, `window.onerror` would hear
  }

  #tell(type, detail) {
    this.dispatchEvent(new CustomEvent(type, { detail, bubbles: true, composed: true }));
  }
}

const position = () =>
  new Promise((resolve, reject) =>
    navigator.geolocation.getCurrentPosition(
      ({ coords }) => resolve([coords.latitude, coords.longitude]),
      () =>
        reject(
          new SeenitError("A landmark can be named only with your position: allow that, then try again."),
        ),
      { maximumAge: 60_000, timeout: 20_000 },
    ),
  );
