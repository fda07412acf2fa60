// The network and the device's storage. seenit/packing/layout.py describes a pack's files.

import { SeenitError } from "./errors.js";

export const FORMAT = 1;
const STALL_MS = 8000; // without a byte, after which a request is given up
const FALL_BACK_MS = 2500; // the same, when a copy on the device will do
export const PATIENCE_MS = 8000; // the most that one request waits, in all, for a server that asks it to

const inNode = Boolean(globalThis.process?.versions?.node) && !globalThis.document;
const fromNode = (name) => import(/* webpackIgnore: true */ /* @vite-ignore */ `node:${name}`);

export const parsed = (bytes) => JSON.parse(new TextDecoder().decode(bytes));

/** How long a busy server asks us to wait, with jitter so that not all return together. Otherwise Infinity. */
export function askedWaitMs({ status, headers }) {
  const seconds = Number(headers.get("Retry-After"));
  return status === 429 && seconds > 0 ? 1000 * seconds + 300 * Math.random() : Infinity;
}

/** The URL of a pack's folder or of a server, with its closing slash. Node also takes a path. */
export async function folderUrl(address) {
  const text = address instanceof URL ? address.href : address;
  if (typeof text !== "string" || !text.trim())
    throw new SeenitError("Give the address of a packed folder or of a server.");
  const isPath = inNode && !/^[a-z][a-z\d+.-]+:/i.test(text);
  const base = globalThis.document?.baseURI ?? globalThis.location?.href;
  let url;
  try {
    url = isPath ? (await fromNode("url")).pathToFileURL(text) : new URL(text, base);
  } catch {
    throw new SeenitError(`${text} is not an address.`);
  }
  url.pathname = url.pathname.replace(/\/(index\.html|seenit\.json)?$|$/, "/");
  return Object.assign(url, { search: "", hash: "" });
}

/** Resolve to the bytes at a URL. A slow link may take its time, but one that stalls is given up. */
export async function download(url, { stallMs = STALL_MS, patienceMs = PATIENCE_MS, ...init } = {}) {
  if (url.protocol === "file:" && inNode) {
    return (await fromNode("fs/promises")).readFile(url).catch(() => {
      throw new SeenitError(`${decodeURIComponent(url.pathname)} cannot be read.`, 404);
    });
  }
  const controller = new AbortController();
  let timer, response, bytes;
  const wait = () => {
    clearTimeout(timer);
    timer = setTimeout(() => controller.abort(), stallMs);
  };
  try {
    wait();
    response = await fetch(url, { ...init, signal: controller.signal });
    bytes = await drained(response.body, wait);
  } catch {
    throw new SeenitError(`${url.origin} is out of reach, or does not allow this site.`, 0);
  } finally {
    clearTimeout(timer);
  }
  if (response.ok) return bytes;
  const askedMs = askedWaitMs(response);
  if (askedMs <= patienceMs) {
    await new Promise((resolve) => setTimeout(resolve, askedMs));
    return download(url, { stallMs, patienceMs: patienceMs - askedMs, ...init });
  }
  throw new SeenitError(problemIn(bytes) ?? `${url.origin} answered ${response.status}.`, response.status);
}

function problemIn(bytes) {
  try {
    return parsed(bytes).error;
  } catch {
    return undefined;
  }
}

async function drained(stream, onPart) {
  const [reader, parts] = [stream.getReader(), []];
  for (let next; !(next = await reader.read()).done; onPart?.()) parts.push(next.value);
  const bytes = new Uint8Array(parts.reduce((sum, part) => sum + part.length, 0));
  let at = 0;
  for (const part of parts) {
    bytes.set(part, at);
    at += part.length;
  }
  return bytes;
}

/** Its checksum also catches a broken download, and a hotspot's login page. */
const gunzipped = (bytes) =>
  drained(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).catch(() => {
    throw new SeenitError("A file of the scanner is damaged: try again, or pack the collection anew.");
  });

/** The arrays in a file. Each follows its length, and is padded to 8 bytes: see seenit/scanner/sections.py. */
export function sectionsOf(bytes) {
  const [view, sections] = [new DataView(bytes.buffer, bytes.byteOffset, bytes.length), []];
  for (let at = 0; at < bytes.length; at += 8 + 8 * Math.ceil(sections.at(-1).length / 8))
    sections.push(bytes.subarray(at + 8, at + 8 + view.getUint32(at, true)));
  return sections;
}

/** The files of one pack or server, kept on the device if it has the storage and the room. */
export class Files {
  #cache;
  #written = Promise.resolve();

  static async of(folder) {
    const cache = await globalThis.caches?.open(`seenit ${folder}`).catch(() => undefined);
    return new Files(folder, cache);
  }

  constructor(folder, cache) {
    [this.folder, this.#cache] = [folder, cache];
  }

  get canKeep() {
    return Boolean(this.#cache);
  }

  /** The newest manifest or, without a network, the last that was kept. */
  async manifest() {
    const [url, kept] = [new URL("seenit.json", this.folder), await this.#kept("seenit.json")];
    let manifest, failure;
    try {
      manifest = parsed(await download(url, { cache: "no-cache", stallMs: kept ? FALL_BACK_MS : STALL_MS }));
    } catch (error) {
      failure = error;
    }
    if (failure && failure.status !== 404 && kept) manifest = parsed(kept);
    else if (failure?.status !== undefined && failure.status !== 404) throw failure;
    if (!manifest?.format) {
      await this.keepOnly([]); // its owner has taken it down
      throw new SeenitError(`${this.folder} is neither a packed folder nor a seenit server.`, 404);
    }
    if (manifest.format !== FORMAT)
      throw new SeenitError(`${this.folder} is from another version of seenit: import its own seenit.js.`);
    return manifest;
  }

  /** Resolve to the content of a gzipped file that never changes. `fetchIt` resolves to the file. */
  async read(name, fetchIt) {
    const kept = await this.#kept(name);
    const known = kept && (await gunzipped(kept).catch(() => undefined));
    if (known) return known;
    const fetched = await fetchIt();
    const content = await gunzipped(fetched);
    this.keep(name, fetched); // a scan need not wait for the disk
    return content;
  }

  /** The device may be full, which costs only a later download. */
  keep(name, content) {
    const put = this.#cache?.put(new URL(name, this.folder), new Response(content)).catch(() => {});
    return (this.#written = this.#written.then(() => put));
  }

  async names() {
    await this.#written;
    const requests = (await this.#cache?.keys().catch(() => [])) ?? [];
    return new Set(requests.map(({ url }) => url.slice(this.folder.href.length)));
  }

  /** What its owner has removed leaves the device too. */
  async keepOnly(names) {
    const wanted = new Set(names);
    for (const name of await this.names())
      if (!wanted.has(name)) await this.#cache.delete(new URL(name, this.folder));
  }

  async #kept(name) {
    try {
      const response = await this.#cache?.match(new URL(name, this.folder));
      return response && new Uint8Array(await response.arrayBuffer());
    } catch {
      return undefined;
    }
  }
}
