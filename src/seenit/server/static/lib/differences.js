// The dialog that shows two pictures aligned: a hit and the photo, or two items.

import { api, thumbnailUrl } from "./api.js";
import { openDialog, taskButton } from "./controls.js";
import { h, loadStyle, setStyle } from "./dom.js";
import { nameOf } from "./format.js";
import { slider } from "./slider.js";

await loadStyle(import.meta.resolve("./slider.js"));

const SYMBOL = "M4 5h16v14H4zM12 3v18";

async function stored(item, view, size) {
  const image = h("img", { src: thumbnailUrl(item.id, view) });
  await image.decode().catch(() => {
    throw new Error(`The picture of ${nameOf(item)} could not be loaded.`);
  });
  return { image, size, name: nameOf(item) };
}

function show(compared) {
  setStyle(openDialog("Differences", slider(compared)), { "--width": "900px" });
}

/** A button for a hit's card, or nothing if the hit has no place. `photo()` returns the query's `{image, size}`. */
export function differencesOfHit(hit, photo) {
  const open = async () => {
    const first = await stored(hit, hit.view, hit.item_size);
    show({ first, second: { ...photo(), name: "Your photo" }, outline: hit.outline, differences: hit.differences });
  };
  const named = { symbol: SYMBOL, "aria-label": `Differences from ${nameOf(hit)}` };
  return Boolean(hit.outline && hit.item_size) && taskButton("Differences", open, named);
}

/** A button that lays the item `base()` on `item`. */
export function differencesOfItems(base, item) {
  const open = async () => {
    const items = [base(), item];
    const { views, sizes, ...placed } = await api("GET", "alignment", { query: { first: items[0].id, second: item.id } });
    const [first, second] = await Promise.all(items.map((each, at) => stored(each, views[at], sizes[at])));
    show({ first, second, ...placed });
  };
  return taskButton("Differences", open, { symbol: SYMBOL, "aria-label": `Differences in ${nameOf(item)}` });
}
