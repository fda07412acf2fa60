// A live camera that names and follows what it sees. The scanner runs in this browser, and sends only codes.

import { api } from "../lib/api.js";
import { ICONS, button, taskButton } from "../lib/controls.js";
import { h, loadStyle, put } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { hitCard, verdictHeading } from "../lib/hits.js";
import { sampleStream } from "../lib/sample.js";
import { session } from "../lib/session.js";
import { emptyState, errorState, invitation } from "../lib/states.js";
import { storedToken } from "../lib/token.js";
import { closeCamera } from "../scanner/camera.js";
import "../scanner/seenit.js";
import { keyOf } from "../scanner/things.js";
import { FrameSender } from "./camera/frames.js";

await loadStyle(import.meta.url);

export const title = "Camera";
export const symbol = ICONS.camera;
export const mount = (root) => new CameraView(root);

/** The server refuses to send the scanner a model that it cannot run. */
const canScanHere = () =>
  api("GET", "scanner").then(
    () => true,
    (error) => error.status !== 400,
  );

class CameraView {
  scanner = null; // a <seenit-scanner>, or else a FrameSender
  madeUp = null; // the stream that stands in for the camera
  answers = h("div", { class: "stack", "aria-live": "polite" });
  landmark = h("div", { class: "stack", "aria-live": "polite" });
  meter = h("span", { class: "muted small end" });
  cards = new Map();

  constructor(root) {
    this.root = root;
    this.chosen = canScanHere().then((can) => this.use(can));
  }

  use(scansHere) {
    this.scansHere = scansHere;
    this.scanner = scansHere ? h("seenit-scanner", { src: "./", manual: true }) : new FrameSender();
    for (const type of ["found", "lost"]) this.scanner.addEventListener(type, () => this.list());
    this.scanner.addEventListener("frame", ({ detail }) => this.measure(detail));
    this.scanner.addEventListener("error", ({ detail }) => {
      put(this.meter);
      if (detail.status === 401) dispatchEvent(new Event("signedout"));
    });
  }

  async enter() {
    await this.chosen;
    this.leave();
    const start = button("Start the camera", () => this.start(), { kind: "primary", symbol: ICONS.camera });
    const pretend = taskButton("Try a made-up scene", () => this.pretend(), { symbol: ICONS.shuffle });
    const privacy = this.scansHere
      ? "No picture leaves this device."
      : "Its frames go to this server, and are not kept.";
    const text = `Point the camera at things, and seenit names those that it knows. ${privacy}`;
    const advice =
      "Browsers open the camera only on a secure page. Restart the server with --https, or take single photos under Search.";
    put(
      this.root,
      navigator.mediaDevices
        ? invitation("Look around", text, start, session.info.items > 0 && pretend)
        : emptyState(ICONS.key, "The camera needs HTTPS", advice),
    );
  }

  leave() {
    this.scanner?.stop();
    closeCamera(this.madeUp);
    this.madeUp = null;
    put(this.root);
  }

  async pretend() {
    this.madeUp = await sampleStream();
    if (this.root.hidden) this.leave();
    else this.start();
  }

  start() {
    const { scanner, scansHere, madeUp } = this;
    const turn = () => {
      scanner.facing = scanner.facing === "user" ? "environment" : "user";
      if (!scansHere) this.start(); // the element starts again by itself
    };
    const hasLandmarks = scansHere && session.rights.includes("positions") && session.info.positioned > 0;
    const tools = h(
      "div",
      { class: "row" },
      button("Stop", () => this.enter(), { symbol: ICONS.close }),
      !madeUp && button("Switch camera", turn, { kind: "touch-only" }),
      !madeUp && hasLandmarks && taskButton("Name this landmark, using my position", () => this.locate()),
      put(this.meter),
    );
    const picture = h("div", { class: "stack" }, scansHere ? scanner : scanner.element, tools);
    const answers = h("div", { class: "stack" }, put(this.landmark), this.answers);
    put(this.root, h("div", { class: "split" }, picture, answers));
    this.list();
    scanner.session = storedToken();
    scanner.start(madeUp ?? undefined).catch((error) => {
      if (scansHere) return; // the element says what went wrong
      put(
        this.root,
        errorState(error, () => this.start()),
      );
    });
  }

  async locate() {
    try {
      const result = await this.scanner.locate({ top: 1 });
      const cost = `A code of ${count(result.code_bits, "bit")}; ${count(result.sent_bytes, "byte")} sent in all.`;
      const cards = result.hits.map((hit) => hitCard(hit, this.scanner.colourOf(hit)));
      put(this.landmark, verdictHeading(result), cards, h("p", { class: "muted small" }, cost));
    } catch (error) {
      put(this.landmark, h("div", { class: "card" }, errorState(error)));
    }
  }

  measure({ online, sent_bytes, received_bytes }) {
    const [up, down] = [sent_bytes, received_bytes].map((bytes) => (bytes / 1000).toFixed(1));
    const text = `${online ? "Watching" : "Reconnecting"} · ${up} kB sent, ${down} kB received`;
    if (text !== this.meter.textContent) this.meter.textContent = text;
  }

  /** A thing keeps its card while it is in view, so that its links can be tapped. */
  list() {
    const cardOf = (hit, key) => [key, this.cards.get(key) ?? hitCard(hit, this.scanner.colourOf(hit))];
    this.cards = new Map(this.scanner.hits.map((hit) => cardOf(hit, keyOf(hit))));
    const advice = "Fill more of the picture with one object, and hold still for a moment.";
    put(
      this.answers,
      this.cards.size
        ? [h("h2", null, "In view"), [...this.cards.values()]]
        : h("div", { class: "card" }, emptyState(ICONS.camera, "Nothing known in view", advice)),
    );
  }
}
