// A collection on a server. Pictures are described here, and only their codes travel.

import { startEngine } from "./engine.js";
import { Files, download, parsed } from "./files.js";
import { pixelsOf, searchOptions } from "./hits.js";
import { Landmarks } from "./landmarks.js";
import { StreamLooker } from "./stream.js";

/** Calls to a server's API, with a key or with the page's session. */
class Api {
  constructor(folder, key, session) {
    Object.assign(this, { folder, key, session });
  }

  url(path, query) {
    const url = new URL(`v1/${path}`, this.folder);
    for (const [name, value] of Object.entries({ ...query, session: this.session }))
      if (value != null)
        url.searchParams.set(name, typeof value === "object" ? JSON.stringify(value) : value);
    return url;
  }

  /** Nothing here changes the collection, so a request that got no answer is made once more. */
  send(path, query, body) {
    const headers = this.key ? { Authorization: `Bearer ${this.key}` } : {};
    const once = () => download(this.url(path, query), { method: body ? "POST" : "GET", headers, body });
    return once().catch((error) => (error.status === 0 ? once() : Promise.reject(error)));
  }

  ask = async (...request) => parsed(await this.send(...request));
}

export class Connected {
  kind = "connected";
  #device;
  #filter;
  #landmarks;

  static async open(folder, { key, session, where, text, onProgress }) {
    const [api, files, connected] = [new Api(folder, key, session), await Files.of(folder), new Connected()];
    const { name, items, digest, ...parts } = await api.ask("scanner");
    const paths = [parts.engine, parts.model].map((file) => `scanner/${file}`);
    const [code, data] = await Promise.all(paths.map((path) => files.read(path, () => api.send(path))));
    await files.keepOnly(paths);
    const module = await WebAssembly.compile(code);
    const engine = await startEngine(module);
    connected.#device = { api, engine, digest, model: engine.open_model(data) };
    connected.#landmarks = new Landmarks(connected.#device);
    connected.#filter = { where, text };
    onProgress?.(1);
    return Object.assign(connected, { about: { kind: connected.kind, name, items, module } });
  }

  async search(image, options) {
    const [started, { top, fov, budget }] = [performance.now(), searchOptions(options)];
    const { api, engine, model, digest } = this.#device;
    const asked = engine.ask(model, ...pixelsOf(image));
    const packet = engine.packet(model, digest, asked, budget);
    asked.release();
    const result = await api.ask(
      "packets",
      { ...this.#filter, top, ...(fov && { pose: true, fov }) },
      packet,
    );
    return { ...result, ms: performance.now() - started };
  }

  locate = (image, options) => this.#landmarks.locate(image, options);

  async thumbnail({ id, view }) {
    return new Blob([await this.#device.api.send(`items/${id}/thumbnail`, { view })], { type: "image/jpeg" });
  }

  keptShare = async () => null;

  keepOffline = async () => {};

  looker = (options) => new StreamLooker(this.#device, this.#filter, options);
}
