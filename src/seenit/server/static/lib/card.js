// A thing's own card: its picture, its name and its facts. It shows nothing of how seenit keeps or finds it.

import { factRows, nameOf } from "../scanner/things.js";
import { thumbnailUrl } from "./api.js";
import { facts } from "./controls.js";
import { h } from "./dom.js";

/** The metadata of an item or a hit, in its owner's order, or nothing if it has none. */
export const factsOf = (thing) => facts(factRows(thing).map(([key, parts]) => [key, h("span", null, parts)]));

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
