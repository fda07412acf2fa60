// A Location in words, with a card for the likeliest place and each runner-up.

import { apiUrl } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { count, fileName, milliseconds } from "../../lib/format.js";

export const pictureOf = (picture) =>
  h("img", { src: apiUrl(`places/pictures/${picture}/thumbnail`), alt: "", loading: "lazy" });

/** `photos` were asked as one group; when `following` a camera, scores are probabilities. */
export function answerOf(location, { photos = 1, following = false }) {
  const { place, candidates, threshold, ms, route, along, position } = location;
  const scores = candidates.map(({ score }) => score);
  const [low, high] = [Math.min(0, ...scores), following ? 1 : Math.max(threshold, ...scores)];
  const inWords = (score) => (following ? `${Math.round(100 * score)}%` : score.toFixed(2));
  const cards = candidates.map(({ place: name, score, picture, inliers }, index) =>
    h(
      "article",
      { class: place && !index ? "card candidate chosen" : "card candidate" },
      pictureOf(picture),
      h(
        "div",
        { class: "stack" },
        h(
          "div",
          { class: "row" },
          h("h3", null, name),
          h("span", { class: "muted small end" }, inWords(score)),
        ),
        h("progress", { value: score - low, max: high - low || 1, "aria-label": "Score" }),
        inliers > 0 && h("div", null, h("span", { class: "badge good" }, count(inliers, "matched point"))),
      ),
    ),
  );
  const details = `${photos > 1 ? `from ${photos} photos · ` : ""}${milliseconds(ms)}`;
  const caption = (text) => h("p", { class: "muted small" }, text);
  return [
    h("div", { class: "verdict" }, h("h2", null, place ?? "Unknown place"), caption(details)),
    route && h("p", { class: "along" }, `${Math.round(100 * along)}% along ${fileName(route)}`),
    position && caption(`At ${position.map((degrees) => degrees.toFixed(6)).join(", ")}`),
    place
      ? [cards[0], cards.length > 1 && caption("Runners-up"), cards.slice(1)]
      : [caption(`A known place scores at least ${inWords(threshold)}. These come nearest:`), cards],
  ];
}
