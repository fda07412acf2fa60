// What visitors scanned, and what failed. The owner turns each failure into a picture of the right item.

import { api, latestOnly } from "../lib/api.js";
import { button } from "../lib/controls.js";
import { h, loadStyle, put } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { itemButton } from "../lib/item-picker.js";
import { session } from "../lib/session.js";
import { busyState, emptyState, errorState } from "../lib/states.js";
import { openItem } from "./collection/item.js";
import { groupCard } from "./review/group.js";
import { offerToStart, openSettings } from "./review/settings.js";

await loadStyle(import.meta.url);

export const title = "Review";
export const symbol = "M4 13.5 6.5 5h11l2.5 8.5V19H4zM4 13.5h5a3 3 0 0 0 6 0h5";
export const mount = (root) => new ReviewView(root);

const PAGE = 12; // groups

const dayOf = (seconds) =>
  new Date(1000 * seconds).toLocaleDateString([], { day: "numeric", month: "short" });

class ReviewView {
  limit = PAGE;
  figures = h("div", { class: "row figures" });
  groups = h("div", { class: "stack" });
  popular = h("div", { class: "stack" });
  workspace = h(
    "div",
    { class: "stack" },
    this.figures,
    h("div", { class: "split" }, this.groups, this.popular),
  );
  cards = new Map(); // by the ids of their scans, so that a reload keeps what the owner has adjusted

  constructor(root) {
    this.root = root;
  }

  enter() {
    this.cards.clear();
    put(this.root, busyState("Loading"));
    put(this.groups, busyState("Comparing the scans"));
    this.load();
  }

  load = latestOnly(
    async (signal) => {
      const summary = await api("GET", "scans/summary", { signal });
      if (!summary.settings.enabled && !summary.scans) return put(this.root, offerToStart(this.changed));
      this.showFigures(summary);
      this.showPopular(summary.most_scanned);
      if (!this.workspace.isConnected) put(this.root, this.workspace);
      const groups = await api("GET", "scans/review", { query: { limit: this.limit + 1 }, signal });
      return this.showGroups(groups, summary);
    },
    (error) => put(this.root, errorState(error, this.load)),
  );

  changed = () => Promise.all([this.load(), session.refresh()]);

  open = (item) => openItem(item, { onChanged: () => this.enter(), onOthers: () => this.enter() });

  showFigures({ settings, scans, ambiguous, miss_share, open, since }) {
    const figure = (value, caption) =>
      h("p", { class: "card" }, h("strong", null, value), h("span", { class: "muted small" }, caption));
    put(
      this.figures,
      figure(scans.toLocaleString("en"), since ? `scans since ${dayOf(since)}` : "scans"),
      figure(
        scans ? `${Math.round(100 * miss_share)}%` : "–",
        ambiguous ? `missed, and ${ambiguous} ambiguous` : "missed",
      ),
      figure(open.toLocaleString("en"), "to review"),
      h(
        "div",
        { class: "row end" },
        h(
          "span",
          { class: settings.enabled ? "badge good" : "badge fair" },
          settings.enabled ? "Logging" : "Log is off",
        ),
        button("Settings", () => openSettings(settings, this.changed)),
      ),
    );
  }

  showPopular(most) {
    const rows = most.map(({ item, scans }) => {
      const row = itemButton(button, item, () => this.open(item), {
        style: { "--share": scans / most[0].scans },
      });
      row.append(h("span", { class: "tally" }, count(scans, "scan")));
      return row;
    });
    put(
      this.popular,
      h("h2", null, "Most scanned"),
      rows.length
        ? h("div", { class: "popular" }, rows)
        : h("p", { class: "muted" }, "No item has been scanned yet."),
    );
  }

  showGroups(groups, { scans, settings }) {
    const keyOf = (group) =>
      JSON.stringify([group.scans, group.suggestions.map((item) => [item.id, item.view])]);
    const cardOf = (group) => this.cards.get(keyOf(group)) ?? groupCard(group, this.changed, this.open);
    this.cards = new Map(groups.slice(0, this.limit).map((group) => [keyOf(group), cardOf(group)]));
    const more = () => {
      this.limit += PAGE;
      this.load();
    };
    const advice = scans
      ? "Every scan has an answer."
      : settings.enabled && "Misses and ambiguous answers appear here as visitors search.";
    put(
      this.groups,
      h("h2", null, "Misses and ambiguous answers"),
      [...this.cards.values()],
      !groups.length && h("div", { class: "card" }, emptyState(symbol, "Nothing to review", advice)),
      groups.length > this.limit && button("Show more", more, { kind: "more" }),
    );
  }
}
