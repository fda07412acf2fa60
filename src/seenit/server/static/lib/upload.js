// Sending large files, with their progress and a way to stop. `fetch` tells nothing of an upload's progress.

import { ApiError, api, apiUrl } from "./api.js";
import { h } from "./dom.js";

const ASK_EVERY_MS = 500;
export const STOPPED = 499; // the status of an ApiError for what the user has stopped

/** POST a form and resolve to the answer's JSON, as `api` does. `onProgress(share)` runs from 0 to 1. */
export function upload(path, body, { query, signal, onProgress } = {}) {
  return new Promise((resolve, reject) => {
    const request = Object.assign(new XMLHttpRequest(), { responseType: "json" });
    const fail = (message, status) => reject(new ApiError(message, status));
    request.upload.onprogress = ({ loaded, total }) => onProgress?.(loaded / total);
    request.onabort = () => fail("Stopped.", STOPPED);
    request.onerror = () => fail("Check that seenit serve is still running, and that you are on its network.", 0);
    request.onload = () => {
      const { status, response } = request;
      if (status === 401) dispatchEvent(new Event("signedout"));
      if (status < 300) resolve(response);
      else fail(response?.error ?? `The server answered with status ${status}.`, status);
    };
    request.open("POST", apiUrl(path, query));
    request.send(body);
    signal?.addEventListener("abort", () => request.abort());
  });
}

/**
 * POST a form with a video that the server then reads through. `show(sent, share)` tells of the sending, and then
 * of the reading. Aborting `signal` ends either.
 */
export async function uploadVideo(path, body, { signal, show }) {
  const [ticket, sending] = [crypto.getRandomValues(new Uint32Array(4)).join("-"), new AbortController()];
  let sent = false;
  const ask = async () => {
    const reading = await api(signal.aborted ? "DELETE" : "GET", `videos/${ticket}`).catch(() => null); // not yet
    if (reading && asking && !signal.aborted) show(true, reading.share);
  };
  let asking = setInterval(() => sent && ask(), ASK_EVERY_MS);
  const onProgress = (share) => show((sent = share >= 1), sent ? 0 : share);
  // Once the server has all of it, hanging up would not stop its work.
  signal.addEventListener("abort", () => sent || sending.abort());
  show(false, 0);
  try {
    return await upload(path, body, { query: { ticket }, signal: sending.signal, onProgress });
  } catch (error) {
    throw signal.aborted ? new ApiError("Stopped.", STOPPED) : error;
  } finally {
    clearInterval(asking);
    asking = null;
  }
}

/** The videos on their way in, each with a bar: first for sending it, then for indexing it. */
export class VideoUploads {
  element = h("div", { class: "stack" });
  #stops = new Set();

  /** POST a form with a video, or with an archive, and resolve to the answer. */
  async send(name, body, path = "videos") {
    const [phase, bar] = [h("span", { class: "muted end" }), h("progress", { "aria-label": name })];
    const caption = h("div", { class: "row small" }, h("span", { class: "clipped" }, name), phase);
    const row = this.element.appendChild(h("div", { class: "stack uploading" }, caption, bar));
    const show = (sent, share) => {
      phase.textContent = `${sent ? "Indexing" : "Sending"} ${Math.floor(100 * share)}%`;
      bar.value = share;
    };
    const stopping = new AbortController();
    const stop = () => ((phase.textContent = "Stopping"), stopping.abort());
    this.#stops.add(stop);
    try {
      return await uploadVideo(path, body, { signal: stopping.signal, show });
    } finally {
      this.#stops.delete(stop);
      row.remove();
    }
  }

  stop() {
    for (const stop of this.#stops) stop();
  }
}
