// What belongs together: each group, its best copy, and ways to merge it or to keep only that copy.

import { api, latestOnly } from "../lib/api.js";
import { ICONS, button, taskButton, toast } from "../lib/controls.js";
import { h, loadStyle, put } from "../lib/dom.js";
import { filterInput } from "../lib/filter.js";
import { count, fileName } from "../lib/format.js";
import { progressCard } from "../lib/progress.js";
import { removeItems } from "../lib/removing.js";
import { session } from "../lib/session.js";
import { emptyState, errorState } from "../lib/states.js";
import { RELATIONS, groupCard } from "./groups/card.js";

await loadStyle(import.meta.url);

export const title = "Groups";
export const symbol = "M8 8h12v12H8zM16 8V4H4v12h4";
export const mount = (root) => new GroupsView(root);

const PAGE = 20;

/** A label that only repeats the file's name tells nothing of its own. */
function addsNothing({ uid, label, source, metadata, position }, best) {
  const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);
  return (
    uid === null &&
    [null, best.label, fileName(source)?.replace(/\.[^.]*$/, "")].includes(label) &&
    (position === null || same(position, best.position)) &&
    Object.entries(metadata).every(([key, value]) => same(value, best.metadata[key]))
  );
}

class GroupsView {
  groups = null; // until a run has ended
  gone = new Set(); // the ids that have been merged or removed since
  filter = filterInput("Only items with…", () => this.find());
  relation = h(
    "select",
    { "aria-label": "Kind of group", onchange: () => this.show() },
    h("option", { value: "" }, "All kinds"),
    Object.entries(RELATIONS).map(([value, { group }]) => h("option", { value }, group)),
  );
  summary = h("div", { class: "row" });
  list = h("div", { class: "stack" });
  footer = h("div");

  constructor(root) {
    const again = button("Look again", () => this.find(), { kind: "end", symbol: ICONS.search });
    const tools = h("div", { class: "row" }, this.filter, this.relation, again);
    put(root, h("div", { class: "stack" }, tools, this.summary, this.list, this.footer));
  }

  /** A run goes on while another view is shown. A long one is repeated only on request. */
  enter() {
    if (!this.started || (this.wasQuick && this.groups)) this.find();
  }

  find = latestOnly(
    async (signal, stop = false) => {
      Object.assign(this, { started: !stop, groups: null, gone: new Set() });
      this.showMore(null);
      put(this.summary);
      if (stop) return put(this.list, emptyState(symbol, "Stopped", "Nothing has been changed."));
      const card = progressCard("Looking for groups", () => this.find(true));
      put(this.list, card);
      const began = Date.now();
      this.groups = (await card.follow("GET", "groups", "groups", { query: this.filter.query, signal })).slice(0, -1);
      this.wasQuick = Date.now() - began < 3000;
      return this.show();
    },
    (error) => put(this.list, errorState(error, () => this.find())),
  );

  /** The groups of the chosen kind that still have two items. */
  get open() {
    const wanted = ({ ids, relation }) =>
      [relation, ""].includes(this.relation.value) && ids.filter((id) => !this.gone.has(id)).length > 1;
    return this.groups.filter(wanted);
  }

  show() {
    if (!this.groups) return;
    this.waiting = this.open;
    put(this.list);
    this.summarise();
    this.showMore(PAGE);
  }

  summarise() {
    const { open, gone } = this;
    const copies = open
      .filter(({ ids }) => !gone.has(ids[0]))
      .flatMap(({ ids, relations }) => ids.filter((id, at) => at && relations[at] === "identical" && !gone.has(id)));
    const all = () => this.removeCopies(copies);
    put(
      this.summary,
      open.length > 0 && [
        h("h2", { role: "status", tabindex: -1 }, count(open.length, "group")),
        h("span", { class: "muted small" }, "Merging and removing change the collection, never your files."),
        copies.length > 1 &&
          taskButton(`Remove all ${count(copies.length, "identical copy", "identical copies")}`, all, {
            kind: "danger end",
            symbol: ICONS.trash,
          }),
      ],
    );
    const advice = "No item here is a copy or an edit of another, or shows the same thing.";
    if (!open.length) put(this.list, emptyState(symbol, "No groups", advice));
  }

  /** One file may stand for several things, and the best copy may have gone since the run: those stay. */
  async removeCopies(ids) {
    const bests = new Map(this.open.flatMap((group) => group.ids.map((id) => [id, group.ids[0]])));
    const found = await api("POST", "lookup", { json: { ids: ids.flatMap((id) => [id, bests.get(id)]) } });
    const items = new Map(found.map((item) => [item.id, item]));
    const isSpare = (item) => items.has(bests.get(item.id)) && addsNothing(item, items.get(bests.get(item.id)));
    const spare = ids.map((id) => items.get(id)).filter((item) => item && isSpare(item));
    if (spare.length) await this.remove(spare, () => this.show());
    else toast("Each of those has a uid, a label or a fact of its own: merge or remove it in its group.");
  }

  /** Add cards for so many groups. Null only cancels that. */
  showMore = latestOnly(
    async (signal, amount) => {
      put(this.footer);
      if (!amount) return;
      const groups = this.waiting.slice(0, amount);
      const found = await api("POST", "lookup", { json: { ids: groups.flatMap(({ ids }) => ids) }, signal });
      const items = new Map(found.map((item) => [item.id, item]));
      this.waiting = this.waiting.slice(amount);
      this.list.append(...groups.map((group) => groupCard(group, items, this)).filter(Boolean));
      put(this.footer, this.waiting.length > 0 && button("Show more", () => this.showMore(PAGE)));
    },
    (error) => put(this.footer, errorState(error, () => this.showMore(PAGE))),
  );

  /** Take note of items that are no more. The button that did it has gone too, so the focus needs a place. */
  forget(items) {
    for (const { id } of items) this.gone.add(id);
    if (!this.groups) return;
    this.summarise();
    this.summary.querySelector("h2")?.focus({ preventScroll: true });
  }

  remove(items, redraw) {
    const onRemoved = () => {
      this.forget(items);
      redraw();
    };
    const onRestored = () => {
      for (const { id } of items) this.gone.delete(id);
      this.show();
    };
    return removeItems(items, { onRemoved, onRestored });
  }

  async merge(keep, others) {
    const merged = await api("POST", "merges", { json: { keep: keep.id, others: others.map(({ id }) => id) } });
    this.forget(others);
    await session.refresh();
    return merged;
  }
}
