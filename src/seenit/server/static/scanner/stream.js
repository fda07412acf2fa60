// The slow part of a `Watch`, on a server's stream. A look never waits for the network: it verifies the views
// that have come, so what was seen before is still found while the link is down.

import { SeenitError } from "./errors.js";
import { parsed } from "./files.js";
import { pixelsOf } from "./hits.js";

const STALL_MS = 5000; // without an answer, after which the socket is given up for a new one
const [FIRST_PAUSE_MS, LONGEST_PAUSE_MS] = [100, 3000];

const hexOf = (text) =>
  [...new TextEncoder().encode(text)].map((byte) => byte.toString(16).padStart(2, "0")).join("");

export class StreamLooker {
  records = new Map(); // of the views that the device holds
  online = true; // until a connection fails
  traffic = { up: 0, down: 0 }; // bytes
  #device;
  #filter;
  #options;
  #scout;
  #socket = null;
  #isOpen = false;
  #timer = null; // of the stall, or of the next connection
  #pauseMs = FIRST_PAUSE_MS;
  #refusal = null;
  #onSettled = null;

  /** `onNews` is called when it is worth looking again soon. A `patient` look waits for its answers. */
  constructor(device, filter, options) {
    if (!globalThis.WebSocket)
      throw new SeenitError("Watching a server needs WebSocket, which Node has from version 22.");
    [this.#device, this.#filter, this.#options] = [device, filter, options];
    this.#scout = device.engine.open_scout(device.model, device.digest);
    this.#connect();
  }

  async look({ image, request, time_s }) {
    await this.#settled();
    if (this.#refusal) throw this.#refusal;
    const findings = this.#device.engine.look_connected(this.#scout, ...pixelsOf(image), time_s, request);
    this.#flush();
    await this.#settled();
    return findings;
  }

  close() {
    this.#hangUp();
    this.#scout.release();
  }

  async #settled() {
    const isBusy = () => this.#socket && (!this.#isOpen || this.#device.engine.unanswered(this.#scout) > 0);
    while (this.#options.patient && isBusy()) await new Promise((resolve) => (this.#onSettled = resolve));
  }

  #connect() {
    const { api, engine } = this.#device;
    const url = api.url("stream", this.#filter).href.replace(/^http/, "ws");
    // A browser's socket can carry no header but this one, and an address would end up in logs.
    const socket = new WebSocket(url, api.key ? ["seenit", `key.${hexOf(api.key)}`] : []);
    this.#socket = Object.assign(socket, {
      binaryType: "arraybuffer",
      onopen: () => {
        this.#isOpen = true;
        engine.greet(this.#scout);
        this.#flush();
      },
      onmessage: ({ data }) => this.#receive(data),
      onclose: () => this.#reconnect(),
      onerror: () => this.#reconnect(),
    });
    this.#timer = setTimeout(() => this.#reconnect(), STALL_MS);
  }

  #receive(data) {
    let received;
    try {
      if (typeof data === "string") {
        const { error, status = 400 } = JSON.parse(data);
        return this.#refuse(new SeenitError(error, status));
      }
      received = this.#device.engine.receive(this.#scout, new Uint8Array(data));
      for (const { view, record } of received.records) this.records.set(view, parsed(record));
    } catch {
      return this.#reconnect(); // a damaged reply
    }
    for (const view of this.records.keys()) if (!received.held.includes(view)) this.records.delete(view);
    this.traffic.down += data.byteLength;
    [this.online, this.#pauseMs] = [true, FIRST_PAUSE_MS];
    this.#stopTimer();
    this.#flush();
    if (received.hurry) this.#options.onNews();
    this.#onSettled?.();
  }

  #flush() {
    const { engine } = this.#device;
    if (!this.#isOpen) return;
    for (let message; (message = engine.outgoing(this.#scout)); this.traffic.up += message.length)
      this.#socket.send(message);
    if (!engine.unanswered(this.#scout)) this.#stopTimer();
    else this.#timer ??= setTimeout(() => this.#reconnect(), STALL_MS);
  }

  #reconnect() {
    // A browser does not tell why a socket was refused, but a request does.
    if (!this.#isOpen)
      this.#device.api
        .send("session")
        .catch((error) => [401, 403].includes(error.status) && this.#refuse(error));
    this.#hangUp();
    this.online = false;
    this.#timer = setTimeout(() => this.#connect(), this.#pauseMs * (0.7 + 0.6 * Math.random()));
    this.#pauseMs = Math.min(2 * this.#pauseMs, LONGEST_PAUSE_MS);
  }

  #refuse(error) {
    this.#refusal = error;
    this.#hangUp();
  }

  #hangUp() {
    this.#stopTimer();
    if (this.#socket) {
      Object.assign(this.#socket, {
        onopen: null,
        onmessage: null,
        onclose: null,
        onerror: () => {},
      }).close();
      if (this.#isOpen) this.#device.engine.hang_up(this.#scout);
    }
    [this.#socket, this.#isOpen] = [null, false];
    this.#onSettled?.();
  }

  #stopTimer() {
    clearTimeout(this.#timer);
    this.#timer = null;
  }
}
