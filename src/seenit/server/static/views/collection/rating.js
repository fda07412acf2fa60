import { h } from "../../lib/dom.js";

/** "good", "fair" or "poor": how readily an item or an outcome of adding will be recognised. */
export const gradeOf = ({ rating }) => (rating >= 0.7 ? "good" : rating >= 0.4 ? "fair" : "poor");

export function ratingBadge(rated) {
  if (rated.rating == null) return null;
  const words = { good: "Easy to recognise", fair: "Fair", poor: "Hard to recognise" }[gradeOf(rated)];
  return h(
    "span",
    { class: `badge ${gradeOf(rated)}`, title: rated.rating_reason },
    `${words} · ${Math.round(100 * rated.rating)}`,
  );
}
