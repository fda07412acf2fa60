// A live camera that outlines what it sees. A small frame is sent only when the view is new and sharp.

import { api, pause } from "../lib/api.js";
import { closeCamera, frameSizeOf, openCamera } from "../lib/camera.js";
import { ICONS, button } from "../lib/controls.js";
import { h, put } from "../lib/dom.js";
import { colourOf, count } from "../lib/format.js";
import { FrameGate } from "../lib/gate.js";
import { distinct, hitCard, markOf, thingOf } from "../lib/hits.js";
import { jpegOf } from "../lib/photo.js";
import { Stage } from "../lib/stage.js";
import { busyState, emptyState, errorState, invitation } from "../lib/states.js";

export const title = "Camera";
export const symbol = ICONS.camera;
export const mount = (root) => new CameraView(root);

const PAUSE_MS = 100;
const RETRY_MS = 2000;
const HOLD_MS = 700; // outlines outlast a blurred or missed frame by this long

class CameraView {
  stream = null;
  facing = "environment";
  video = Object.assign(h("video", { playsinline: true, "aria-label": "Camera" }), { muted: true });
  canvas = h("canvas");
  stage = new Stage();
  answers = h("div", { class: "stack", "aria-live": "polite" });
  meter = h("span", { class: "muted small end" });

  constructor(root) {
    this.root = root;
    const turn = button("Switch camera", () => this.start(this.facing === "user" ? "environment" : "user"), {
      kind: "touch-only",
    });
    const tools = h(
      "div",
      { class: "row" },
      button("Stop", () => this.enter(), { symbol: ICONS.close }),
      turn,
      this.meter,
    );
    this.workspace = h(
      "div",
      { class: "split" },
      h("div", { class: "stack" }, this.stage.element, tools),
      this.answers,
    );
    this.video.addEventListener("resize", () => this.fit());
  }

  enter() {
    this.leave();
    const start = button("Start the camera", () => this.start(this.facing), {
      kind: "primary",
      symbol: ICONS.camera,
    });
    const text =
      "Point the camera at things, and seenit names those that it knows. Frames go to this server only, and are not kept.";
    const advice =
      "Browsers open the camera only on a secure page. Restart the server with --https, or take single photos under Search.";
    put(
      this.root,
      navigator.mediaDevices
        ? invitation("Look around", text, start)
        : emptyState(ICONS.key, "The camera needs HTTPS", advice),
    );
  }

  leave() {
    closeCamera(this.stream);
    this.stream = null;
  }

  async start(facing) {
    this.leave();
    this.facing = facing;
    put(this.root, busyState("Opening the camera", "Allow it if your browser asks."));
    try {
      const stream = await openCamera({ facingMode: facing, width: { ideal: 1280 } });
      this.leave();
      this.video.srcObject = this.stream = stream;
      if (this.root.hidden) return this.leave(); // the visitor went elsewhere while the browser asked
      put(this.root, this.workspace);
      await this.video.play();
      this.fit();
      this.watch(stream);
    } catch (error) {
      this.leave();
      put(
        this.root,
        errorState(error, () => this.start(facing)),
      );
    }
  }

  /** Size the frames and the stage to the camera, which changes when a phone turns. */
  fit() {
    if (!this.video.videoWidth) return;
    const [width, height] = frameSizeOf(this.video);
    Object.assign(this.canvas, { width, height });
    this.stage.show(this.video, [width, height]);
  }

  async watch(stream) {
    const gate = new FrameGate();
    Object.assign(this, {
      sent: { frames: 0, bytes: 0 },
      hits: [],
      lastSeen: 0,
      ranks: new Map(),
      listed: null,
    });
    this.show([]);
    while (this.stream === stream) {
      try {
        if (!document.hidden) await this.look(gate);
        await pause(PAUSE_MS);
      } catch (error) {
        gate.reset();
        this.show([], errorState(error));
        await pause(RETRY_MS);
      }
    }
  }

  async look(gate) {
    const judged = gate.judge(this.video);
    if (judged === "new") {
      gate.accept();
      this.hits = await this.searchFrame();
    }
    if (judged !== "blurred" && this.hits.length) {
      this.lastSeen = performance.now();
      this.show(this.hits);
    } else if (performance.now() - this.lastSeen > HOLD_MS) this.show([]);
    const state = judged === "blurred" ? "Hold still" : "Watching";
    this.meter.textContent = `${state} · ${count(this.sent.frames, "frame")} sent, ${count(Math.round(this.sent.bytes / 1000), "kB", "kB")}`;
  }

  async searchFrame() {
    const pen = Object.assign(this.canvas.getContext("2d"), { imageSmoothingQuality: "medium" });
    pen.drawImage(this.video, 0, 0, this.canvas.width, this.canvas.height);
    const body = await jpegOf(this.canvas, 0.7);
    this.sent.frames += 1;
    this.sent.bytes += body.size;
    return distinct((await api("POST", "search", { body, query: { unlogged: true } })).hits);
  }

  /** A thing keeps the colour and rank of its first sighting, and the list is rebuilt only when it changes. */
  show(hits, problem) {
    for (const thing of hits.map(thingOf)) if (!this.ranks.has(thing)) this.ranks.set(thing, this.ranks.size);
    const rankOf = (hit) => this.ranks.get(thingOf(hit));
    this.stage.draw(hits.map((hit) => markOf(hit, rankOf(hit))));
    const items = [...new Map(hits.map((hit) => [rankOf(hit), hit])).values()].sort(
      (a, b) => rankOf(a) - rankOf(b),
    );
    const listed = problem?.textContent ?? items.map(rankOf).join();
    if (listed === this.listed) return;
    this.listed = listed;
    const waiting = emptyState(
      ICONS.camera,
      "Nothing known in view",
      "Fill more of the picture with one object, and hold still for a moment.",
    );
    const cards = items.map((hit) => hitCard(hit, colourOf(rankOf(hit))));
    put(
      this.answers,
      cards.length ? [h("h2", null, "In view"), cards] : h("div", { class: "card" }, problem ?? waiting),
    );
  }
}
