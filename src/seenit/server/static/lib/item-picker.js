// A dialog in which the owner picks one item of the collection.

import { api, latestOnly, thumbnailUrl } from "./api.js";
import { ICONS, button, openDialog } from "./controls.js";
import { h, put } from "./dom.js";
import { searchInput } from "./filter.js";
import { nameOf } from "./format.js";
import { errorState } from "./states.js";

const MOST_ITEMS = 30;

/** A button with an item's picture, name and uid. `make` is `button` or `taskButton` of controls.js. */
export function itemButton(make, item, onclick, options) {
  const name = nameOf(item);
  const content = [
    h("img", { src: thumbnailUrl(item.id, item.view), alt: "", loading: "lazy" }),
    h("span", { class: "clipped" }, name),
    item.uid !== name && item.uid && h("span", { class: "muted small clipped" }, item.uid),
  ];
  return make(content, onclick, { kind: "item-button", ...options });
}

/**
 * Resolve to the item that is picked, or to null. `without` is the id of one that is not on offer.
 * `orNew` also offers an item with the id null.
 */
export function pickItem(title, advice, { without, orNew = false } = {}) {
  let picked = null;
  const list = h("div", { class: "item-list" });
  const pick = (item) => () => {
    picked = item;
    dialog.close();
  };
  const offer = (item) => itemButton(button, item, pick(item));
  const load = latestOnly(
    async (signal) => {
      const query = { text: input.value.trim() || null, limit: MOST_ITEMS, newest_first: true };
      const { items, next } = await api("GET", "items", { query, signal });
      const offered = items.filter((item) => item.id !== without && item.kind !== "video");
      put(
        list,
        orNew && button("A new item of its own", pick({ id: null }), { symbol: ICONS.add }),
        offered.map(offer),
        !offered.length && h("p", { class: "muted" }, "No item fits."),
        next !== null && h("p", { class: "muted small" }, "There are more: type a few letters."),
      );
    },
    (error) => put(list, errorState(error, load)),
  );
  const input = Object.assign(searchInput("Find an item", load), { autofocus: true });
  const dialog = openDialog(
    title,
    h("div", { class: "stack" }, h("p", { class: "muted small" }, advice), input, list),
  );
  load();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(picked)));
}
