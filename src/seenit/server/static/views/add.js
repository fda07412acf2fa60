// The one place that offers every kind of content, including those whose tabs do not show yet.

import { ICONS, icon } from "../lib/controls.js";
import { h, loadStyle, put } from "../lib/dom.js";
import { symbol as map } from "./map.js";
import { symbol as places } from "./places.js";
import { symbol as tracks } from "./tracks.js";
import { symbol as vectors } from "./vectors.js";
import { symbol as video } from "./video.js";

await loadStyle(import.meta.url);

export const title = "Add";
export const symbol = ICONS.add;

// The view that takes it, an icon, a heading and a sentence.
const OFFERS = [
  ["collection", ICONS.photo, "Add pictures", "Recognise covers, posters or products in a photo or the camera."],
  ["video", video, "Add videos", "Find every moment at which a thing appears in your footage."],
  ["map", map, "Add landmarks", "Name the building in a photo, from your photos that have a position."],
  ["places", places, "Add places", "Tell which room a picture shows, or how far along a route it was taken."],
  ["tracks", tracks, "Add tracks", "Sketch a path, and find when people or vehicles moved that way."],
  ["vectors", vectors, "Add vectors", "Shrink your own embeddings to short codes, and find the nearest."],
];

export function mount(root) {
  const offers = OFFERS.map(([view, path, heading, sentence]) =>
    h(
      "a",
      { class: "card offer", href: `#/${view}` },
      icon(path),
      h("h2", null, heading),
      h("p", { class: "muted" }, sentence),
    ),
  );
  put(
    root,
    h("h1", null, "What should seenit find?"),
    h("p", { class: "muted" }, "Each kind gets its tab once the collection has some."),
    h("div", { class: "offers" }, offers),
  );
}
