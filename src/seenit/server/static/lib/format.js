export { colourOf, fileName, nameOf, titleKeyOf } from "../scanner/things.js";

/** "1 item", "2,000 items". */
export const count = (number, noun, plural = `${noun}s`) =>
  `${number.toLocaleString("en")} ${number === 1 ? noun : plural}`;

/** A time in seconds since 1970, as the reader writes dates. */
export const dateOf = (seconds) =>
  new Date(1000 * seconds).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

/** Seconds as "1:05" or "1:02:05". */
export function clock(seconds) {
  const [hours, minutes, rest] = [seconds / 3600, (seconds / 60) % 60, seconds % 60].map(Math.floor);
  const two = (number) => String(number).padStart(2, "0");
  return hours ? `${hours}:${two(minutes)}:${two(rest)}` : `${minutes}:${two(rest)}`;
}

/** When a hit in a video appears: "1:05 – 1:12". */
export const spanOf = (hit) => `${clock(hit.start_s)} – ${clock(hit.end_s)}`;

/** How long a search took. */
export const milliseconds = (ms) => `${Math.max(1, Math.round(ms))} ms`;
