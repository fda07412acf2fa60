import { thumbnailUrl } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { count, nameOf, titleKeyOf } from "../../lib/format.js";
import { session } from "../../lib/session.js";
import { gradeOf, ratingBadge } from "./rating.js";

function noteOn(item) {
  if (item.pictures.length > 1) return h("span", { class: "badge" }, count(item.pictures.length, "picture"));
  if (item.pages > 1) return h("span", { class: "badge" }, count(item.pages, "page"));
  if (item.kind !== "photo") return h("span", { class: "badge" }, item.kind);
  return session.canManage && gradeOf(item) === "poor" && ratingBadge(item);
}

/** An item in the grid. `onSelect(checked)` is called as its owner ticks it. */
export function tileOf(item, { selected, onOpen, onSelect }) {
  const picture = h("img", { src: thumbnailUrl(item.id, item.view), alt: "", loading: "lazy" });
  const caption = h(
    "span",
    { class: item.label || titleKeyOf(item) ? "clipped" : "clipped muted" },
    nameOf(item),
  );
  return h(
    "li",
    { class: "tile card" },
    h("button", { type: "button", onclick: onOpen }, picture, caption),
    noteOn(item),
    session.canManage &&
      h("input", {
        type: "checkbox",
        checked: selected,
        "aria-label": `Select ${nameOf(item)}`,
        onchange: ({ target }) => onSelect(target.checked),
      }),
  );
}
