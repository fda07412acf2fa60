// Feeds a <video> with the parts that the server converts, for a file that this browser cannot play.
// Only what is being watched is asked for, one part at a time, so scrubbing cannot pile up work.

import { request } from "../../lib/api.js";

const Source = globalThis.MediaSource ?? globalThis.ManagedMediaSource; // iPhones have only the second
const AHEAD = 2; // parts, while playing
const KEPT = 6; // parts to each side of the one on show
const SHORTEST_S = 0.01; // a last part that would be shorter is a rounding error

const next = (target, type) => new Promise((resolve) => target.addEventListener(type, resolve, { once: true }));

/** Runs until `signal` aborts, and rejects if a part cannot be had. `about` is the answer of BASE/footage. */
export async function playConverted(video, base, about, duration, signal) {
  const type = `video/mp4; codecs="avc1.42C02A${about.sound ? ", mp4a.40.2" : ""}"`;
  if (!Source?.isTypeSupported(type)) throw new Error("This browser plays no H.264.");
  const source = new Source();
  video.disableRemotePlayback = true;
  video.src = URL.createObjectURL(source);
  await next(source, "sourceopen");
  URL.revokeObjectURL(video.src);
  source.duration = duration;
  const buffer = source.addSourceBuffer(type);
  const last = Math.max(0, Math.ceil((duration - SHORTEST_S) / about.part_s) - 1);
  const held = new Set();
  const span = (number) => [number * about.part_s, (number + 1) * about.part_s];
  let wake;
  for (const event of ["seeking", "timeupdate", "play"]) video.addEventListener(event, () => wake?.());
  signal.addEventListener("abort", () => wake?.());
  // A managed source drops parts by itself when memory is short.
  buffer.addEventListener("bufferedchange", ({ removedRanges }) => {
    for (let index = 0; index < (removedRanges?.length ?? 0); index++)
      for (const number of held) {
        const [start, end] = span(number);
        if (start < removedRanges.end(index) - 0.1 && removedRanges.start(index) + 0.1 < end) held.delete(number);
      }
  });

  while (!signal.aborted) {
    const now = Math.min(Math.floor(video.currentTime / about.part_s), last);
    // A decoder shows a frame near the end of a part only once it has the next few.
    const wanted = Array.from({ length: 1 + (video.paused ? 1 : AHEAD) }, (_, step) => Math.min(now + step, last));
    const missing = wanted.find((number) => !held.has(number));
    const far = [...held].find((number) => Math.abs(number - now) > KEPT);
    if (missing !== undefined) {
      const part = await fetchPart(base, missing, signal);
      buffer.timestampOffset = span(missing)[0];
      buffer.appendBuffer(part);
      await next(buffer, "updateend");
      held.add(missing);
    } else if (far !== undefined) {
      held.delete(far);
      buffer.remove(...span(far));
      await next(buffer, "updateend");
    } else {
      if (wanted.includes(last) && source.readyState === "open") source.endOfStream();
      await new Promise((resolve) => (wake = resolve));
    }
  }
}

async function fetchPart(base, number, signal) {
  const options = { query: { index: number }, signal, patienceMs: Infinity };
  return (await request("GET", `${base}/part`, options)).arrayBuffer();
}
