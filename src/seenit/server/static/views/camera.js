// A live camera that names and follows what it sees. The scanner runs in this browser, and sends only codes.

import { ICONS, button, taskButton } from "../lib/controls.js";
import { h, loadStyle, put } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { hitCard, verdictHeading } from "../lib/hits.js";
import { session } from "../lib/session.js";
import { emptyState, errorState, invitation } from "../lib/states.js";
import { storedToken } from "../lib/token.js";
import "../scanner/seenit.js";
import { keyOf } from "../scanner/things.js";

await loadStyle(import.meta.url);

export const title = "Camera";
export const symbol = ICONS.camera;
export const mount = (root) => new CameraView(root);

class CameraView {
  scanner = h("seenit-scanner", { src: "./", manual: true });
  answers = h("div", { class: "stack", "aria-live": "polite" });
  landmark = h("div", { class: "stack", "aria-live": "polite" });
  meter = h("span", { class: "muted small end" });
  cards = new Map();

  constructor(root) {
    this.root = root;
    for (const type of ["found", "lost"]) this.scanner.addEventListener(type, () => this.list());
    this.scanner.addEventListener("frame", ({ detail }) => this.measure(detail));
    this.scanner.addEventListener("error", ({ detail }) => {
      put(this.meter);
      if (detail.status === 401) dispatchEvent(new Event("signedout"));
    });
  }

  enter() {
    const start = button("Start the camera", () => this.start(), { kind: "primary", symbol: ICONS.camera });
    const text =
      "Point the camera at things, and seenit names those that it knows. No picture leaves this device.";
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
    this.scanner.remove();
  }

  start() {
    const { scanner } = this;
    const turn = () => (scanner.facing = scanner.facing === "user" ? "environment" : "user");
    const hasLandmarks = session.rights.includes("positions") && session.info.positioned > 0;
    const tools = h(
      "div",
      { class: "row" },
      button("Stop", () => this.enter(), { symbol: ICONS.close }),
      button("Switch camera", turn, { kind: "touch-only" }),
      hasLandmarks && taskButton("Name this landmark, using my position", () => this.locate()),
      put(this.meter),
    );
    const answers = h("div", { class: "stack" }, put(this.landmark), this.answers);
    put(this.root, h("div", { class: "split" }, h("div", { class: "stack" }, scanner, tools), answers));
    this.list();
    scanner.session = storedToken();
    scanner.start().catch(() => {}); // the element says what went wrong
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
