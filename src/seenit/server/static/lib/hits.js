// Showing a search's Result: its verdict in words, a card for each hit, and marks for the Stage.

import { thumbnailUrl } from "./api.js";
import { thingCard } from "./card.js";
import { h, setStyle } from "./dom.js";
import { colourOf, count, milliseconds, nameOf, spanOf } from "./format.js";
import { withRegion } from "./region.js";
import { Stage } from "./stage.js";

export const RELATED_COLOUR = "#aab4b0"; // grey, since colours are for matches
const DIFFERENCE_COLOUR = "#ff5454";

/** What a hit is a picture of: items with one label show one thing, unless they have uids. */
export const thingOf = (hit) => (hit.uid ? hit.id : (hit.label ?? hit.id));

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
      placed(better) &&
      thingOf(better) === thingOf(hit) &&
      better.page === hit.page &&
      holdsMiddle(better.outline, hit.outline);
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

/** The marks of a related item on the query's Stage: where it lies, and where the photo differs from it. */
export function marksOfRelated(hit) {
  const boxes = hit.differences.map(([x, y, width, height]) => ({
    colour: DIFFERENCE_COLOUR,
    outline: [
      [x, y],
      [x + width, y],
      [x + width, y + height],
      [x, y + height],
    ],
  }));
  return [{ ...markOf(hit, 0), colour: RELATED_COLOUR, text: null, dashed: true }, ...boxes];
}

/** A probability in words. No answer is certain, either way. */
const chanceOf = (confidence) =>
  confidence < 0.01 ? "Under 1%" : `${Math.min(99, Math.floor(100 * confidence))}%`;

function heading(title, figure, explanation, { complete, ms, technical }) {
  return h(
    "div",
    { class: "verdict" },
    h("h2", null, title),
    h("span", { class: "muted small" }, [figure, technical && milliseconds(ms)].filter(Boolean).join(" · ")),
    explanation && h("p", { class: "small" }, explanation),
    !complete && h("span", { class: "badge fair" }, "Part of the collection could not be searched"),
  );
}

/**
 * The confidence is that of the first hit alone. A `likely` hit is unverified, and is given no figure.
 * A result that is marked `technical` also tells how long it took.
 */
export function verdictHeading(result) {
  const { verdict, hits, confidence } = result;
  const matches = count(hits.filter((hit) => hit.verified).length, "match", "matches");
  const title = { match: matches, likely: "Probably this", ambiguous: "One of these", none: "No match" }[
    verdict
  ];
  const figure =
    ["match", "ambiguous"].includes(verdict) &&
    `${chanceOf(confidence)} chance that ${hits.length > 1 ? "the first" : "it"} is right`;
  const explanation =
    verdict === "ambiguous" && "The part that tells them apart cannot be seen. Show more, or come closer.";
  return heading(title, figure, explanation, result);
}

/** For a result with no hits, but `related` items. `filtered` says that not all items were asked. */
export function relatedHeading(result, { filtered }) {
  const { related, differences, confidence, complete } = result;
  const absent = filtered ? "Not among the filtered items" : "Not in the collection";
  const like = related.length > 1 ? "Like these" : "Like this one";
  return heading(
    differences.length && complete ? absent : "No match",
    `${chanceOf(confidence)} chance that it is the closest item`,
    differences.length
      ? `${like}, but for what is marked in red.`
      : `${like}, but too little of it agrees. Try a closer, sharper photo.`,
    result,
  );
}

function standingOf(hit, related) {
  if (!related) return !hit.verified && h("span", { class: "badge" }, "Not verified");
  const places = hit.differences.length;
  return [
    h("span", { class: "badge poor" }, "Not a match"),
    h("span", { class: "badge" }, places ? `Differs in ${count(places, "place")}` : "Too little agrees"),
  ];
}

/**
 * A card for a hit, with a `stage` that holds the item's thumbnail. `boxed` outlines the query's box in it.
 * A `related` item only shares a part with the query. Only a `technical` card says how the match was made.
 */
export function hitCard(hit, colour, { boxed = false, related = false, technical = false, actions } = {}) {
  const stage = new Stage().show(
    h("img", { src: thumbnailUrl(hit.id, hit.view), alt: "" }),
    hit.item_size ?? [1, 1],
  );
  const inVideo = hit.start_s != null;
  const outline = boxed || inVideo || hit.page || hit.region ? hit.outline_in_item : null;
  stage.draw([{ colour, outline, dots: hit.points.map((point) => point.slice(2)) }]);
  const href = inVideo ? `#/video?item=${hit.id}&t=${hit.start_s}` : `#/collection?item=${hit.id}`;
  const badges = [
    standingOf(hit, related),
    inVideo && h("span", { class: "badge" }, spanOf(hit)),
    technical && [
      hit.verified && !related && h("span", { class: "badge good" }, count(hit.inliers, "matched point")),
      hit.others > 0 && h("span", { class: "badge" }, `and ${count(hit.others, "more picture")}`),
      hit.mirrored && h("span", { class: "badge fair" }, "Mirrored"),
    ],
  ];
  const card = thingCard(hit, { picture: withRegion(hit, stage, colour), href, badges, actions });
  if (hit.outline && !related) card.querySelector("h3").prepend(h("span", { class: "swatch" }));
  card.classList.toggle("related", related);
  setStyle(card, { "--colour": colour });
  return Object.assign(card, { stage });
}
