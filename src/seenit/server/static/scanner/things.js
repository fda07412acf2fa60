// What a thing is called, its colour and its facts. The scanner and the server's page share these.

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

/** What stays the same while a thing is followed, although another of its pictures may take over. */
export const keyOf = ({ uid, label, id, page }) => JSON.stringify([uid ?? label ?? id, page]);

const COLOURS = ["#3ee6b5", "#ffd24a", "#ff8fb1", "#6cc4ff", "#ffa35c", "#c6a4ff", "#b9ee5b"];

/** The colour of the nth hit: bright enough to show on any photo, and to carry dark text. */
export const colourOf = (index) => COLOURS[index % COLOURS.length];

// Only these become links, so that no value can run a script.
const LINK =
  /((?:https?:\/\/|www\.|mailto:|tel:)[^\s<>"]*[^\s<>".,;:!?']|\b[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+)/i;

function linkTo(text) {
  const href = /^(https?|mailto|tel):/i.test(text)
    ? text
    : /^www\./i.test(text)
      ? `https://${text}`
      : `mailto:${text}`;
  if (!URL.canParse(href) || new URL(href).username) return text; // "https://shop@elsewhere" misleads
  const shown = text.replace(/^(https?:\/\/|mailto:|tel:)/i, "");
  const link = Object.assign(document.createElement("a"), {
    href,
    rel: "noopener noreferrer",
    textContent: shown,
  });
  return /^http/i.test(href) ? Object.assign(link, { target: "_blank" }) : link;
}

/** A bracket that the address did not open belongs to the sentence round it. */
const linked = (text) =>
  text.split(LINK).map((part, index) => {
    if (index % 2 === 0) return part;
    return part.endsWith(")") && !part.includes("(") ? [linkTo(part.slice(0, -1)), ")"] : linkTo(part);
  });

function worded(value) {
  if (typeof value === "boolean") return value ? "Yes" : "No";
  if (Array.isArray(value)) return value.map(worded).filter(Boolean).join(", ");
  if (value === null || typeof value !== "object") return String(value ?? "").trim();
  return Object.entries(value)
    .map(([key, each]) => `${key}: ${worded(each)}`)
    .join("\n");
}

/** The metadata of an item or a hit, in its owner's order, as [heading, texts and links]. */
export const factRows = (thing) =>
  Object.entries(thing.metadata ?? {})
    .map(([key, value]) => [key, worded(value)])
    .filter(([key, text]) => text && key !== titleKeyOf(thing))
    .map(([key, text]) => [key.replaceAll("_", " "), linked(text).flat()]);
