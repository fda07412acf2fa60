// A packed collection. The whole index is in memory, and a view's details come when it is first a candidate.

import { startEngine } from "./engine.js";
import { SeenitError } from "./errors.js";
import { download, parsed, sectionsOf } from "./files.js";
import { hitOf, noResult, pixelsOf, searchOptions } from "./hits.js";

const AT_ONCE = 6; // downloads
const SEARCH_ROUNDS = 64;
const LOOK_ROUNDS = 12;
const LOOK_WAIT_MS = { following: 500, idle: 3000 }; // for details. What is followed must be verified again soon
const RETRY_MS = 2000;

const pathOf = (digest) => `seenit-data/${digest}.bin`;
const damaged = () => new SeenitError("The pack is damaged: pack the collection anew.");

/** Returns the files that are needed before the first scan. */
function digestsIn({ engine, model, chunks, details }) {
  if (!Array.isArray(chunks) || details?.constructor !== Object) throw damaged();
  const first = [engine, model, ...chunks];
  const isDigest = (digest) => typeof digest === "string" && /^[\da-f]{16}$/.test(digest);
  // Without its chunks, a pack would answer "no match" to everything.
  const isIndexed = chunks.length > 0 || Object.keys(details).length === 0;
  if (!isIndexed || !first.every(isDigest) || !Object.values(details).every(isDigest)) throw damaged();
  return first;
}

export class Packed {
  kind = "packed";
  #files;
  #manifest;
  #engine;
  #model;
  #snapshot;
  #records = new Map(); // by view
  #talls = new Map(); // each view's height over its width
  #fetching = new Map();
  #turn = Promise.resolve();
  #reloaded = -Infinity;

  static async open(files, manifest, onProgress) {
    const packed = new Packed();
    packed.#files = files;
    await packed.#load(manifest, onProgress);
    return packed;
  }

  get about() {
    const { name, items } = this.#manifest;
    return { kind: this.kind, name, items, module: this.module };
  }

  async #load(manifest, onProgress) {
    const digests = digestsIn(manifest);
    const reads = [];
    const next = async (at) => {
      for (const digest of digests.slice(reads.length, at + AT_ONCE)) {
        reads.push(this.#read(digest));
        reads.at(-1).catch(() => {}); // it is reported in its turn
      }
      const content = await reads[at];
      reads[at] = null;
      onProgress?.((at + 1) / digests.length);
      return content;
    };
    const module = await WebAssembly.compile(await next(0)).catch(() => {
      throw new SeenitError("The scanner's engine cannot run here, or the pack is damaged.");
    });
    if (!this.#engine) {
      this.#engine = await startEngine((this.module = module));
      this.#model = this.#engine.open_model(await next(1));
    }
    const snapshot = this.#engine.open_snapshot(this.#model);
    try {
      for (let at = 2; at < digests.length; at++)
        this.#engine.add_chunk(snapshot, await next(at), at === digests.length - 1);
    } catch (error) {
      snapshot.release();
      throw error;
    }
    this.#snapshot?.release();
    [this.#snapshot, this.#manifest] = [snapshot, manifest];
    for (const view of this.#records.keys()) if (!manifest.details[view]) this.#records.delete(view);
    await this.#files.keep("seenit.json", JSON.stringify(manifest));
    await this.#files.keepOnly([
      "seenit.json",
      ...[...digests, ...Object.values(manifest.details)].map(pathOf),
    ]);
  }

  /** A file has gone, so the collection may have been packed again. Resolves to whether it was. */
  async #reload() {
    if (performance.now() - this.#reloaded < RETRY_MS) return false;
    this.#reloaded = performance.now();
    const [old, manifest] = [this.#manifest, await this.#files.manifest()];
    const fits = manifest.engine === old.engine && manifest.model === old.model;
    if (!fits || JSON.stringify(manifest) === JSON.stringify(old)) return false;
    await this.#load(manifest);
    return true;
  }

  #read(digest) {
    return this.#files.read(pathOf(digest), () => download(new URL(pathOf(digest), this.#files.folder)));
  }

  async #addDetail(view) {
    try {
      const [record, tall, , detail] = sectionsOf(await this.#read(this.#manifest.details[view]));
      const [fields, tallness] = [parsed(record), parsed(tall)]; // first, as the engine names what it has
      const id = new DataView(detail.buffer, detail.byteOffset).getFloat64(8, true); // its first number
      if (!Array.isArray(fields) || id !== view) throw damaged();
      this.#engine.add_detail(this.#snapshot, detail);
      this.#records.set(view, fields);
      this.#talls.set(view, tallness);
    } finally {
      this.#fetching.delete(view);
    }
  }

  /** Resolves to whether it is worth searching again. */
  async #supply(views) {
    for (const view of views) if (!this.#fetching.has(view)) this.#fetching.set(view, this.#addDetail(view));
    const outcomes = await Promise.allSettled(views.map((view) => this.#fetching.get(view)));
    if (outcomes.some(({ reason }) => reason?.status === 404)) return this.#reload().catch(() => false);
    return outcomes.every(({ status }) => status === "fulfilled");
  }

  /** Searches take turns, or each would push the other's details out of memory. */
  async search(image, options) {
    const [started, { top, fov }, pixels] = [performance.now(), searchOptions(options), pixelsOf(image)];
    const [asked, [, ...size]] = [this.#engine.ask(this.#model, ...pixels), pixels];
    const turn = this.#turn.then(() => this.#answer(asked, size, top, fov)).finally(asked.release);
    this.#turn = turn.catch(() => {});
    return { ...noResult(), ...(await turn), query_size: size, ms: performance.now() - started };
  }

  async #answer(asked, size, top, fov) {
    for (let round = 0; round < SEARCH_ROUNDS; round++) {
      const { wanted, verdict, confidence, ...found } = this.#engine.search(this.#snapshot, asked);
      if (!wanted.length) {
        const [hits, related] = [found.hits, found.related].map((sightings) =>
          sightings.slice(0, top).map((seen) => this.#hitOf(seen, size, fov)),
        );
        return {
          verdict,
          confidence,
          hits,
          related,
          differences: (hits[0] ?? related[0])?.differences ?? [],
        };
      }
      if (!(await this.#supply(wanted))) break;
    }
    return { complete: false }; // what could not be fetched may be the right item, or its look-alike
  }

  #hitOf(seen, size, fov) {
    const pose = fov && this.#engine.pose(seen.outline.flat(), this.#talls.get(seen.view), ...size, fov);
    return hitOf(this.#records.get(seen.view), { ...seen, pose });
  }

  async locate() {
    throw new SeenitError("A pack holds no positions: landmarks need a server.");
  }

  async thumbnail({ view }) {
    const digest = this.#manifest.details[view];
    if (!digest) throw new SeenitError(`The pack has no view ${view}.`, 404);
    return new Blob([sectionsOf(await this.#read(digest))[2]], { type: "image/jpeg" });
  }

  /** Resolves to the share of the details that the device keeps, or null if it can keep none. */
  async keptShare() {
    return this.#files.canKeep ? 1 - (await this.#unkept()).length / (this.#views().length || 1) : null;
  }

  /** Fetch all details, one at a time so that a scan's own downloads go first. */
  async keepOffline(onProgress) {
    if (!this.#files.canKeep) throw new SeenitError("This device keeps no files for this page.");
    const [views, total] = [await this.#unkept(), this.#views().length];
    for (const [at, view] of views.entries()) {
      if (this.#manifest.details[view]) await this.#read(this.#manifest.details[view]);
      onProgress?.(1 - (views.length - at - 1) / total);
    }
    if ((await this.#unkept()).length)
      throw new SeenitError("This device has no room for the whole collection.");
  }

  #views = () => Object.keys(this.#manifest.details);

  async #unkept() {
    const kept = await this.#files.names();
    return this.#views().filter((view) => !kept.has(pathOf(this.#manifest.details[view])));
  }

  /** The slow part of a `Watch`. */
  looker({ patient }) {
    const [engine, spotter] = [this.#engine, this.#engine.open_spotter()];
    const looker = {
      records: this.#records,
      online: true,
      look: async ({ image, request, isFollowing }) => {
        let deadline;
        for (let round = 1; ; round++) {
          const { findings, wanted } = engine.look_packed(
            spotter,
            this.#snapshot,
            ...pixelsOf(image),
            request,
          );
          if (!wanted.length) looker.online = true;
          if (!wanted.length || round === LOOK_ROUNDS) return findings;
          const supplied = this.#supply(wanted).then((came) => (looker.online = came));
          deadline ??= patient
            ? new Promise(() => {})
            : pause(LOOK_WAIT_MS[isFollowing ? "following" : "idle"]);
          if (!(await Promise.race([supplied, deadline])) || !spotter.address) return findings;
        }
      },
      close: spotter.release,
    };
    return looker;
  }
}

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
