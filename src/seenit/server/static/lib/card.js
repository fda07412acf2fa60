// A thing's own card: its picture, its name and its facts. It shows nothing of how seenit keeps or finds it.

import { thumbnailUrl } from "./api.js";
import { facts } from "./controls.js";
import { h } from "./dom.js";
import { nameOf, titleKeyOf } from "./format.js";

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
  return h("a", { href, target: /^http/i.test(href) && "_blank", rel: "noopener noreferrer" }, shown);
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

/** The metadata of an item or a hit, in its owner's order, or nothing if it has none. */
export function factsOf(thing) {
  const rows = Object.entries(thing.metadata ?? {})
    .map(([key, value]) => [key, worded(value)])
    .filter(([key, text]) => text && key !== titleKeyOf(thing));
  return facts(rows.map(([key, text]) => [key.replaceAll("_", " "), h("span", null, linked(text))]));
}

/** A card for an item or a hit. Its name leads to `href`; `badges` stand under that, and `actions` at its foot. */
export function thingCard(thing, { picture, href, badges = [], actions = [] } = {}) {
  const name = nameOf(thing);
  const numbers = [thing.uid !== name && thing.uid, thing.page && `Page ${thing.page}`].filter(Boolean);
  const row = (children) => [children].flat(Infinity).some(Boolean) && h("div", { class: "row" }, children);
  return h(
    "article",
    { class: "card hit" },
    picture ?? h("img", { src: thumbnailUrl(thing.id, thing.view), alt: "", loading: "lazy" }),
    h(
      "div",
      { class: "stack" },
      h("h3", null, href ? h("a", { href }, name) : name),
      numbers.length > 0 && h("p", { class: "muted small" }, numbers.join(" · ")),
      row(badges),
      factsOf(thing),
      row(actions),
    ),
  );
}
