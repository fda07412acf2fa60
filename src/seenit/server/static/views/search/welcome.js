// What the Search view shows before the first photo.

import { thumbnailUrl } from "../../lib/api.js";
import { ICONS, button, taskButton } from "../../lib/controls.js";
import { h } from "../../lib/dom.js";
import { nameOf } from "../../lib/format.js";
import { samplePhoto } from "../../lib/sample.js";
import { session } from "../../lib/session.js";
import { invitation } from "../../lib/states.js";

const KEPT = {
  answers: "The owner of this collection counts what is found. Your photo is not kept.",
  photos: "The owner of this collection keeps your photo for a time, to improve the answers.",
};

/** `items` are the newest. `choose(attributes)` asks for a file, and `openMadeUp(blob)` takes a sample. */
export function welcome(items, choose, openMadeUp) {
  if (!items.length)
    return invitation(
      "Nothing to find yet",
      "Add the pictures that seenit should recognise: covers, posters, paintings, buildings.",
      h("a", { class: "button primary", href: "#/collection" }, "Add pictures"),
    );
  const prints = items.map((item) =>
    h("img", { src: thumbnailUrl(item.id, item.view), alt: "", title: nameOf(item) }),
  );
  const element = invitation(
    "Have I seen it?",
    "Drop, paste or choose a photo, or many, and seenit outlines everything in them that is in this collection.",
    button("Take a photo", () => choose({ capture: "environment" }), {
      kind: "primary touch-only",
      symbol: ICONS.camera,
    }),
    button("Choose a photo", () => choose(), { kind: "primary", symbol: ICONS.photo }),
    taskButton("Try a made-up one", () => samplePhoto().then(openMadeUp), { symbol: ICONS.shuffle }),
  );
  element.prepend(h("div", { class: "prints" }, prints));
  if (KEPT[session.scanLog]) element.append(h("small", { class: "muted" }, KEPT[session.scanLog]));
  return element;
}
