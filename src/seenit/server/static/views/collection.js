// Browse, filter, add and remove items.

import { api, apiUrl, latestOnly } from "../lib/api.js";
import { ICONS, button, icon, openDialog, taskButton, toast } from "../lib/controls.js";
import { h, loadStyle, put } from "../lib/dom.js";
import {
  ARCHIVE_TYPES,
  DOCUMENT_TYPES,
  LIST_TYPES,
  PHOTO_TYPES,
  VIDEO_TYPES,
  acceptFiles,
  chooseFiles,
} from "../lib/files.js";
import { filterInput } from "../lib/filter.js";
import { count } from "../lib/format.js";
import { removeItems } from "../lib/removing.js";
import { session } from "../lib/session.js";
import { signInForm } from "../lib/sign-in.js";
import { busyState, emptyState, errorState, invitation } from "../lib/states.js";
import { Importer } from "./collection/importer.js";
import { openItem } from "./collection/item.js";
import { tileOf } from "./collection/tile.js";

await loadStyle(import.meta.url);

export const title = "Collection";
export const symbol = ICONS.grid;
export const mount = (root) => new CollectionView(root);

const PAGE = 60;

class CollectionView {
  next = null; // where the next page starts
  tiles = new Map(); // by id
  selected = new Map(); // id -> item
  importer = new Importer(() => this.load(), { offersSearch: true });
  filter = filterInput("Find by any text", () => this.load());
  tally = h("span", { class: "muted small", role: "status" });
  actions = h("div", { class: "row end" });
  toolbar = h("div", { class: "row toolbar" }, this.filter, this.tally, this.actions);
  grid = h("ul", { class: "tiles" });
  footer = h("div", null, busyState("Loading"));
  more = button("Show more", () => this.load(this.next), { kind: "more" });

  constructor(root) {
    this.root = root;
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
    this.open(Number(query.get("item")));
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
    put(this.actions, selected.size ? this.selectionButtons() : [this.addButtons(), this.exportLinks()]);
    put(this.footer, this.next !== null ? this.more : !total && this.nothingHere());
  }

  selectionButtons() {
    const items = [...this.selected.values()];
    const remove = () =>
      removeItems(items, { onRemoved: () => this.forget(items), onRestored: () => this.load() });
    return taskButton("Remove", remove, { kind: "danger", symbol: ICONS.trash });
  }

  /** The list of the items that pass the filter, which can be edited and dropped here again, and their pack. */
  exportLinks() {
    const link = (path, text, title) => {
      const href = apiUrl(path, this.filter.query);
      return h("a", { class: "button", href, title, download: true }, icon(ICONS.download), text);
    };
    const about = "A zip of a site that scans these items in a visitor's browser, from any web host";
    return session.canManage && [link("export", "Export list"), link("pack", "Pack a scanner", about)];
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
      button(
        "Add photos",
        choose({
          accept: [PHOTO_TYPES, DOCUMENT_TYPES, VIDEO_TYPES, LIST_TYPES, ARCHIVE_TYPES].join(),
          multiple: true,
        }),
        {
          kind: "primary",
          symbol: ICONS.add,
        },
      ),
      button("Add a folder", choose({ webkitdirectory: true }), { symbol: ICONS.folder }),
      this.total > 0 && button("Import list", choose({ accept: LIST_TYPES }), { symbol: ICONS.list }),
    ];
  }

  nothingHere() {
    if (this.filter.value)
      return emptyState(
        ICONS.search,
        "No item fits",
        "Try fewer letters, or fewer conditions.",
        button("Clear the filter", () => this.filter.clear()),
      );
    return invitation(
      "Start your collection",
      "Drop pictures or whole folders here, with a spreadsheet of their names and prices if you have one.",
      this.addButtons(),
    );
  }

  tile(item) {
    const onSelect = (checked) => {
      if (checked) this.selected.set(item.id, item);
      else this.selected.delete(item.id);
      this.update();
    };
    const tile = tileOf(item, {
      selected: this.selected.has(item.id),
      onOpen: () => this.open(item.id),
      onSelect,
    });
    this.tiles.set(item.id, tile);
    return tile;
  }

  /** The item is fetched anew, or saving would write over what others have changed since it was listed. */
  open = latestOnly(
    async (signal, id) => {
      const item = await api("GET", `items/${id}`, { signal });
      if (this.root.hidden || document.querySelector("dialog[open]")) return;
      openItem(item, {
        onChanged: (changed) => this.redraw(changed),
        onRemoved: (items) => this.forget(items),
        onOthers: () => this.load(),
      });
    },
    (error) => toast(error.message),
  );

  redraw(item) {
    if (!this.tiles.has(item.id)) return;
    this.tiles.get(item.id).replaceWith(this.tile(item));
    this.tiles.get(item.id).querySelector("button").focus(); // unless a dialog is open
  }

  forget(items) {
    for (const { id } of items) {
      this.tiles.get(id)?.remove();
      this.tiles.delete(id);
      this.selected.delete(id);
    }
    this.total = Math.max(0, this.total - items.length);
    this.update();
  }
}
