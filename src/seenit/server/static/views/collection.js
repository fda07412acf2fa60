// Browse, filter, add and remove items.

import { api, latestOnly, thumbnailUrl } from "../lib/api.js";
import { ICONS, button, openDialog, toast } from "../lib/controls.js";
import { h, loadStyle, put } from "../lib/dom.js";
import { PHOTO_TYPES, VIDEO_TYPES, acceptFiles, chooseFiles } from "../lib/files.js";
import { filterInput } from "../lib/filter.js";
import { count, nameOf } from "../lib/format.js";
import { session } from "../lib/session.js";
import { signInForm } from "../lib/sign-in.js";
import { busyState, emptyState, errorState, invitation } from "../lib/states.js";
import { Importer } from "./collection/importer.js";
import { openItem, removeItems } from "./collection/item.js";
import { gradeOf, ratingBadge } from "./collection/rating.js";

await loadStyle(import.meta.url);

export const title = "Collection";
export const symbol = ICONS.grid;
export const mount = (root) => new CollectionView(root);

const PAGE = 60;

class CollectionView {
  next = null; // where the next page starts
  tiles = new Map(); // by id
  selected = new Map(); // id -> item
  importer = new Importer(() => this.load());
  filter = filterInput("Filter by any text, or key=value", () => this.load());
  tally = h("span", { class: "muted small", role: "status" });
  actions = h("div", { class: "row end" });
  toolbar = h("div", { class: "row toolbar" }, this.filter, this.tally, this.actions);
  grid = h("ul", { class: "tiles" });
  footer = h("div", null, busyState("Loading"));
  more = button("Show more", () => this.load(this.next), { kind: "more" });

  constructor(root) {
    put(root, h("div", { class: "stack" }, this.toolbar, this.importer.element, this.grid, this.footer));
    if (session.canManage) acceptFiles(root, "Drop to add", (files) => this.importer.offer(files));
    new IntersectionObserver((seen) => seen.at(-1).isIntersecting && this.more.click(), {
      rootMargin: "600px",
    }).observe(this.more);
  }

  enter(query) {
    this.load();
    session.refresh().catch(() => {}); // the count in the masthead; `load` reports any failure
    if (!query.has("item")) return;
    history.replaceState(null, "", "#/collection");
    api("GET", `items/${Number(query.get("item"))}`).then(
      (item) => this.open(item),
      (error) => toast(error.message),
    );
  }

  /** Fetch the page that starts `after` an id, or start again from the first. */
  load = latestOnly(
    async (signal, after = null) => {
      this.more.remove();
      const page = await api("GET", "items", {
        query: { ...this.filter.query, after, limit: PAGE, newest_first: true },
        signal,
      });
      if (after === null) {
        this.total = page.total;
        for (const emptied of [this.tiles, this.selected]) emptied.clear();
        put(this.grid);
      }
      this.next = page.next;
      this.grid.append(...page.items.map((item) => this.tile(item)));
      this.update();
    },
    (error) =>
      put(
        this.footer,
        errorState(error, () => this.load()),
      ),
  );

  update() {
    const { selected, total } = this;
    this.toolbar.hidden = !total && !this.filter.value;
    this.tally.textContent = selected.size
      ? `${selected.size} of ${count(total, "item")} selected`
      : count(total, "item");
    const remove = button(
      "Remove",
      () => removeItems([...selected.values()], (items) => this.forget(items)),
      { kind: "danger", symbol: ICONS.trash },
    );
    put(this.actions, selected.size ? remove : this.addButtons());
    put(this.footer, this.next !== null ? this.more : !total && this.nothingHere());
  }

  addButtons() {
    const advice =
      "Your key may only search. Enter the key to manage, which seenit serve printed, to add and remove items.";
    if (!session.canManage)
      return button("Unlock editing", () => openDialog("", signInForm("Unlock editing", advice)), {
        symbol: ICONS.key,
      });
    const choose = (attributes) => () => chooseFiles(attributes, (files) => this.importer.offer(files));
    return [
      button("Add photos", choose({ accept: `${PHOTO_TYPES},${VIDEO_TYPES}`, multiple: true }), {
        kind: "primary",
        symbol: ICONS.add,
      }),
      button("Add a folder", choose({ webkitdirectory: true }), { symbol: ICONS.folder }),
    ];
  }

  nothingHere() {
    if (this.filter.value)
      return emptyState(
        ICONS.search,
        "No item fits",
        "Try fewer letters. A condition such as shelf=A must match the whole value.",
      );
    return invitation(
      "Start your collection",
      "Drop pictures or whole folders here. Each can be found the moment it is added.",
      this.addButtons(),
    );
  }

  tile(item) {
    const onchange = ({ target }) => {
      if (target.checked) this.selected.set(item.id, item);
      else this.selected.delete(item.id);
      this.update();
    };
    const picture = h("img", { src: thumbnailUrl(item.id, item.view), alt: "", loading: "lazy" });
    const caption = h("span", { class: item.label ? "clipped" : "clipped muted" }, nameOf(item));
    const note =
      item.kind === "photo"
        ? gradeOf(item) === "poor" && ratingBadge(item)
        : h("span", { class: "badge" }, item.kind);
    const tile = h(
      "li",
      { class: "tile card" },
      h("button", { type: "button", onclick: () => this.open(item) }, picture, caption),
      note,
      session.canManage &&
        h("input", {
          type: "checkbox",
          checked: this.selected.has(item.id),
          "aria-label": `Select ${nameOf(item)}`,
          onchange,
        }),
    );
    this.tiles.set(item.id, tile);
    return tile;
  }

  open(item) {
    openItem(item, {
      onChanged: (changed) => this.redraw(changed),
      onRemoved: (items) => this.forget(items),
    });
  }

  redraw(item) {
    if (!this.tiles.has(item.id)) return;
    this.tiles.get(item.id).replaceWith(this.tile(item));
    this.tiles.get(item.id).querySelector("button").focus();
  }

  forget(items) {
    for (const { id } of items) {
      this.tiles.get(id)?.remove();
      this.selected.delete(id);
    }
    this.total = Math.max(0, this.total - items.length);
    this.update();
  }
}
