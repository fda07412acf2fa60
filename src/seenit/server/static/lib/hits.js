// Showing a search's Result: its verdict in words, a card for each hit, and marks for the Stage.

import { thumbnailUrl } from "./api.js";
import { facts } from "./controls.js";
import { h } from "./dom.js";
import { colourOf, count, milliseconds, nameOf, spanOf } from "./format.js";
import { Stage } from "./stage.js";

/** What a hit is a picture of: items with one label show one thing. */
export const thingOf = (hit) => hit.label ?? hit.id;

function holdsMiddle(outline, other) {
  return [0, 1].every((axis) => {
    const values = outline.map((corner) => corner[axis]);
    const middle = other.reduce((sum, corner) => sum + corner[axis], 0) / other.length;
    return Math.min(...values) <= middle && middle <= Math.max(...values);
  });
}

/** Keep the best of the hits that show one thing in one place, and count the rest in its `others`. */
export function distinct(hits) {
  const kept = [];
  for (const hit of hits) {
    const placed = (each) => each.outline && each.start_s == null; // each appearance in a video counts
    const covers = (better) =>
      placed(better) && thingOf(better) === thingOf(hit) && holdsMiddle(better.outline, hit.outline);
    const better = placed(hit) && kept.find(covers);
    if (better) better.others += 1;
    else kept.push({ ...hit, others: 0 });
  }
  return kept;
}

/** The mark of the nth hit on the query's Stage. */
export function markOf(hit, index) {
  return {
    colour: colourOf(index),
    outline: hit.start_s == null ? hit.outline : null, // a whole frame has no place in the photo
    text: nameOf(hit),
    dots: hit.points.map((point) => point.slice(0, 2)),
  };
}

export function verdictHeading({ verdict, hits, confidence, complete, ms }) {
  const matches = count(hits.filter((hit) => hit.verified).length, "match", "matches");
  const title = { match: matches, likely: "Probably this", ambiguous: "One of these", none: "No match" }[
    verdict
  ];
  const sureness = verdict === "none" ? "" : `${Math.min(99, Math.round(100 * confidence))}% sure · `;
  return h(
    "div",
    { class: "verdict" },
    h("h2", null, title),
    h("span", { class: "muted small" }, `${sureness}${milliseconds(ms)}`),
    verdict === "ambiguous" &&
      h("p", { class: "muted small" }, "They look alike here. Show more of the part where they differ."),
    !complete && h("span", { class: "badge fair" }, "Part of the collection could not be searched"),
  );
}

/** A card for a hit, with a `stage` that holds the item's thumbnail. `boxed` outlines the query's box in it. */
export function hitCard(hit, colour, { boxed = false } = {}) {
  const stage = new Stage().show(
    h("img", { src: thumbnailUrl(hit.id, hit.view), alt: "" }),
    hit.item_size ?? [1, 1],
  );
  const inVideo = hit.start_s != null;
  const outline = boxed || inVideo ? hit.outline_in_item : null;
  stage.draw([{ colour, outline, dots: hit.points.map((point) => point.slice(2)) }]);
  const href = inVideo ? `#/video?item=${hit.id}&t=${hit.start_s}` : `#/collection?item=${hit.id}`;
  const badges = [
    hit.verified
      ? h("span", { class: "badge good" }, count(hit.inliers, "matched point"))
      : h("span", { class: "badge" }, "Not verified"),
    hit.others > 0 && h("span", { class: "badge" }, `and ${count(hit.others, "more picture")}`),
    hit.mirrored && h("span", { class: "badge fair" }, "Mirrored"),
    inVideo && h("span", { class: "badge" }, spanOf(hit)),
  ];
  const title = h("h3", null, hit.outline && h("span", { class: "swatch" }), h("a", { href }, nameOf(hit)));
  const text = h(
    "div",
    { class: "stack" },
    title,
    h("div", { class: "row" }, badges),
    facts({ ...hit.metadata }),
    facts({ position: hit.position?.join(", ") }),
  );
  return Object.assign(
    h("article", { class: "card hit", style: { "--colour": colour } }, stage.element, text),
    { stage },
  );
}
