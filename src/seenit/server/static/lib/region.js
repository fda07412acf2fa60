// Where a photo lies in a large picture, more closely than the whole picture's thumbnail can show it.

import { thumbnailUrl } from "./api.js";
import { h } from "./dom.js";
import { Stage } from "./stage.js";

/** The element for a hit's card: `stage` and, if the picture is large, the part that matched beside it. */
export function withRegion(hit, stage, colour) {
  if (!(hit.region || hit.page) || !hit.outline_in_item) return stage.element;
  if (hit.page) return h("div", { class: "located" }, stage.element);
  const [left, top, ...size] = hit.region;
  const image = h("img", { src: thumbnailUrl(hit.id, hit.region_view), alt: "The part that matched" });
  const outline = hit.outline_in_item.map(([x, y]) => [x - left, y - top]);
  const part = new Stage().show(image, size).draw([{ colour, outline }], { veil: true });
  return h("div", { class: "located" }, stage.element, part.element);
}
