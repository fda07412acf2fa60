/** "1 item", "2,000 items". */
export const count = (number, noun, plural = `${noun}s`) =>
  `${number.toLocaleString("en")} ${number === 1 ? noun : plural}`;

export const fileName = (path) => path?.split(/[\\/]/).pop();

/** The key of the metadata that names a thing without a label, if any does. */
export const titleKeyOf = ({ label, metadata }) =>
  !label &&
  Object.keys(metadata ?? {}).find((key) => /^(title|name)$/i.test(key) && typeof metadata[key] === "string");

/** What people call an item or a hit: its label, its title, its uid, or else its file's name. */
export function nameOf(item) {
  const key = titleKeyOf(item);
  return item.label || (key && item.metadata[key]) || item.uid || fileName(item.source) || `Item ${item.id}`;
}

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

const COLOURS = ["#3ee6b5", "#ffd24a", "#ff8fb1", "#6cc4ff", "#ffa35c", "#c6a4ff", "#b9ee5b"];

/** The colour of the nth hit: bright enough to show on any photo, and to carry dark text. */
export const colourOf = (index) => COLOURS[index % COLOURS.length];
