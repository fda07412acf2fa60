// Naming a landmark: the position goes up, codebooks come down, and a code of tens of bits goes up.
// The server's replies say what to send next. docs/landmarks.md describes the messages.

import { SeenitError } from "./errors.js";
import { noResult, pixelsOf, refuseOthers, within } from "./hits.js";

const ATTEMPTS = 3;
const KEPT_BOOKS = 64;
const POSITION_BITS = 45;

export class Landmarks {
  #device;
  #books = new Map(); // by tag. A codebook never changes

  constructor(device) {
    this.#device = device;
  }

  async locate(image, { near, bits = 64, top = 10, ...others } = {}) {
    refuseOthers(others);
    if (near?.length !== 2) throw new SeenitError("A landmark needs `near`: [latitude, longitude].");
    [
      within("latitude", near[0], -90, 90),
      within("longitude", near[1], -180, 180),
      within("bits", bits, 8, 255),
    ];
    const [{ engine, model, digest }, started, pixels] = [this.#device, performance.now(), pixelsOf(image)];
    const asked = engine.ask(model, ...pixels);
    const tally = {
      near,
      query_size: pixels.slice(1),
      sent_bytes: 0,
      code_bits: 0,
      position_bits: 0,
      fetched_bytes: 0,
    };
    try {
      for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
        const photo = engine.open_landmark(model, digest, asked);
        const reply = await this.#converse(photo, bits, top, tally)
          .catch((error) => (error.status === 404 ? { wants: "position" } : Promise.reject(error)))
          .finally(photo.release);
        if (reply.wants === "position") continue; // a codebook was stale
        const ms = performance.now() - started;
        return { ...(reply.result ?? noResult()), ...tally, outdated: reply.outdated, patches: [], ms };
      }
    } finally {
      asked.release();
    }
    throw new SeenitError("The codebooks keep changing: search again when the build has finished.");
  }

  async #converse(photo, most, top, tally) {
    const { api, engine, digest } = this.#device;
    const send = (step, message) => {
      Object.assign(tally, { step, sent_bytes: tally.sent_bytes + message.length });
      return api.ask("landmarks/messages", { top }, message);
    };
    const sendCode = (step, bits, longest) => {
      const [message, length] = engine.landmark_code(photo, bits, false, longest);
      tally.code_bits = Math.max(tally.code_bits, length);
      return send(step, message);
    };
    const addBook = async (tag) => engine.add_codebook(photo, tag, await this.#book(tag, tally));

    let reply = await send("position", engine.landmark_position(digest, ...tally.near));
    const { tags, region } = reply;
    Object.assign(tally, { region, codebook_bits: 0, position_bits: tally.position_bits + POSITION_BITS });
    if (tags.length) {
      const bits = Math.min(await addBook(tags[0]), most);
      reply = await sendCode("code", bits, bits === most && tags.length === 1);
    }
    if (reply.wants === "longer code") {
      for (const tag of tags.slice(1)) await addBook(tag);
      reply = await sendCode("longer code", most, true);
    }
    for (let budget = 0; reply.budget > budget && !reply.only_picture;) {
      const sendFeatures = (receipt) =>
        send("features", engine.landmark_features(photo, ...tally.near, budget, receipt ?? -1));
      const { receipt } = reply;
      budget = reply.budget;
      reply = await sendFeatures(receipt);
      if (receipt !== null && !reply.result) reply = await sendFeatures(null); // the server forgot the others
    }
    return reply;
  }

  async #book(tag, tally) {
    if (!this.#books.has(tag)) {
      const book = await this.#device.api.send(`landmarks/codebooks/${tag}`);
      if (this.#books.size >= KEPT_BOOKS) this.#books.clear();
      this.#books.set(tag, book);
      tally.fetched_bytes += book.length;
    }
    tally.codebook_bits += 8 * this.#books.get(tag).length;
    return this.#books.get(tag);
  }
}
