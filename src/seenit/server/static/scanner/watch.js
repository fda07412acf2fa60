// Following things from frame to frame. A quick `Following` carries outlines through every frame, and now and
// then a slow `Looking` searches one. They pass only numbers and that frame, so each can have its own thread.

import { startEngine } from "./engine.js";
import { hitOf, pixelsOf } from "./hits.js";

export class Following {
  #engine;
  #follower;

  async start(module) {
    this.#engine ??= await startEngine(module);
    this.#follower?.release();
    this.#follower = this.#engine.open_follower();
  }

  follow(image, time_s, fov) {
    const { shown, wants_look } = this.#engine.follow(this.#follower, ...pixelsOf(image), time_s, fov);
    const { width, height, data } = image;
    const look = wants_look && {
      image: { width, height, data },
      time_s,
      isFollowing: shown.length > 0,
      request: this.#engine.ask_look(this.#follower),
    };
    return { shown, look, spare: look ? null : data, transfer: [data.buffer] };
  }

  take(findings) {
    this.#engine.take_look(this.#follower, findings);
  }

  hurry() {
    this.#engine.hurry(this.#follower);
  }
}

export class Looking {
  #looker;
  #told = new Map();
  #onNews = null;

  constructor(collection, patient) {
    this.#looker = collection.looker({ patient, onNews: () => this.#onNews?.() });
  }

  listen(onNews) {
    this.#onNews = onNews;
  }

  /** Resolves to the findings, and to the records that have come or, as null, gone since the last look. */
  async look(look) {
    const findings = await this.#looker.look(look);
    const { records, online, traffic = { up: 0, down: 0 } } = this.#looker;
    const changes = [...records].filter(([view, record]) => this.#told.get(view) !== record);
    for (const view of this.#told.keys()) if (!records.has(view)) changes.push([view, null]);
    if (changes.length) this.#told = new Map(records);
    return { findings, changes, online, traffic };
  }

  close() {
    this.#onNews = null;
    this.#looker.close();
  }
}

export class Watch {
  spare = null; // the last frame's array, back from the worker, if it is free to be filled again
  #following;
  #looking;
  #options;
  #records = new Map();
  #link = { online: true, traffic: { up: 0, down: 0 } };
  #failure = null;
  #isClosed = false;

  /** The two parts may be stand-ins for those in workers. A `patient` watch waits for each look. */
  constructor(following, looking, { fov, patient }) {
    [this.#following, this.#looking, this.#options] = [following, looking, { fov, patient }];
    looking.listen(() => this.#isClosed || following.hurry());
  }

  /** Give it each frame, one at a time. Resolves to what is in view. */
  async step(frame, time_s) {
    if (this.#failure) throw this.#failure;
    const { shown, look, spare } = await this.#following.follow(frame, time_s, this.#options.fov);
    this.spare = spare;
    const looked = look && this.#look(look);
    if (this.#options.patient) await looked;
    else if (looked) looked.catch((error) => (this.#failure = error));
    const known = shown.filter(({ view }) => this.#records.has(view));
    const { online, traffic } = this.#link;
    const hits = known.map((seen) => hitOf(this.#records.get(seen.view), seen));
    return { time_s, hits, online, sent_bytes: traffic.up, received_bytes: traffic.down };
  }

  async #look(look) {
    const { findings, changes, ...link } = await this.#looking.look({
      ...look,
      transfer: [look.image.data.buffer],
    });
    if (this.#isClosed) return;
    for (const [view, record] of changes)
      record ? this.#records.set(view, record) : this.#records.delete(view);
    this.#link = link;
    await this.#following.take(findings);
  }

  close() {
    if (!this.#isClosed) this.#looking.close();
    this.#isClosed = true;
  }
}
