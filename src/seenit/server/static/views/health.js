// How the collection will do: which things are weak or will be confused, and what to do about each.

import { latestOnly, thumbnailUrl } from "../lib/api.js";
import { ICONS, button } from "../lib/controls.js";
import { differencesOfItems } from "../lib/differences.js";
import { h, loadStyle, put } from "../lib/dom.js";
import { filterInput } from "../lib/filter.js";
import { count } from "../lib/format.js";
import { progressCard } from "../lib/progress.js";
import { emptyState, errorState, invitation } from "../lib/states.js";

await loadStyle(import.meta.url);

export const title = "Health";
export const symbol = "M3 12h4l3-7 4 14 3-7h4";
export const mount = (root) => new HealthView(root);

const PAGE = 20;
const KINDS = {
  "same-picture": "The same picture twice",
  "look-alike": "Look-alikes",
  weak: "Hard to recognise",
  "few-views": "Too few views",
};
const itemLink = (id, name) => h("a", { href: `#/collection?item=${id}` }, name);

function figureOf({ id, name, view, size }, differences) {
  const share = (value, axis) => `${(100 * value) / size[axis]}%`;
  const mark = ([x, y, width, height]) =>
    h("span", { style: { left: share(x, 0), top: share(y, 1), width: share(width, 0), height: share(height, 1) } });
  const picture = h("img", { src: thumbnailUrl(id, view), alt: "", loading: "lazy" });
  const frame = h("div", { class: "frame", style: { "--ratio": size[0] / size[1] } }, picture, differences.map(mark));
  return h("li", null, h("div", { class: "well" }, frame), itemLink(id, name));
}

function concernCard({ kind, subjects, cause, advice, differences }) {
  const [first, second] = subjects.map(({ id, name }) => ({ id, label: name }));
  const comparable = second && subjects.every(({ page }) => page === null);
  return h(
    "section",
    { class: "card concern" },
    h(
      "ul",
      null,
      subjects.map((subject, at) => figureOf(subject, at ? [] : differences)),
    ),
    h(
      "div",
      { class: "stack" },
      h("h3", null, KINDS[kind]),
      h("p", null, cause),
      h("p", { class: "advice" }, advice),
      comparable && h("div", { class: "row" }, differencesOfItems(() => second, first)),
    ),
  );
}

class HealthView {
  filter = filterInput("Only items with…", () => this.forecast());
  tools = h(
    "div",
    { class: "row", hidden: true },
    this.filter,
    button("Try again", () => this.forecast(), { kind: "end", symbol }),
  );
  results = h("div", { class: "stack" });
  rereading = h("div");

  constructor(root) {
    put(root, h("div", { class: "stack" }, this.tools, this.results, this.rereading));
    this.forecast(true);
    this.reread(true);
  }

  /** A run goes on while another view is shown. With `idle`, any run ends and the offer is shown. */
  forecast = latestOnly(
    async (signal, idle = false) => {
      this.tools.hidden = idle;
      const start = button("Try the collection", () => this.forecast(), { kind: "primary", symbol });
      const text = "Find the things that are hard to recognise or will be confused. It needs no test photos, and changes nothing.";
      if (idle) return put(this.results, invitation("How will it do?", text, start));
      const card = progressCard("Trying each thing", () => this.forecast(true));
      put(this.results, card);
      const [forecast] = await card.follow("GET", "forecast", "concerns", { query: this.filter.query, signal });
      return this.show(forecast);
    },
    (error) => put(this.results, errorState(error, () => this.forecast())),
  );

  show({ concerns, summary }) {
    if (!concerns.length) return put(this.results, emptyState(symbol, "No concerns", summary));
    const waiting = [...concerns];
    const showMore = () => {
      more.before(...waiting.splice(0, PAGE).map(concernCard));
      more.hidden = !waiting.length;
    };
    const more = h("div", null, button("Show more", showMore));
    const heading = h("h2", { role: "status" }, count(concerns.length, "concern"));
    put(this.results, heading, h("p", { class: "muted" }, summary), more);
    return showMore();
  }

  reread = latestOnly(
    async (signal, idle = false) => {
      const text = "After an upgrade of seenit, describe the pictures anew from their files on the server. Ids and details stay.";
      if (idle) return this.offerReread(h("p", { class: "muted" }, text));
      const card = progressCard("Reading the pictures again", () => this.reread(true));
      put(this.rereading, card);
      const [{ summary, unread }] = await card.follow("POST", "reread", "summary", { signal });
      const row = ({ id, name, cause }) => h("li", null, itemLink(id, name), " ", h("span", { class: "muted" }, cause));
      const list = h(
        "details",
        null,
        h("summary", null, `${count(unread.length, "picture")} without a file`),
        h("ul", null, unread.slice(0, 5 * PAGE).map(row), unread.length > 5 * PAGE && h("li", null, "…")),
      );
      return this.offerReread(h("p", { role: "status" }, summary), unread.length > 0 && list);
    },
    (error) => put(this.rereading, errorState(error, () => this.reread())),
  );

  offerReread(...about) {
    const start = button("Read again", () => this.reread(), { kind: "end", symbol: ICONS.photo });
    const heading = h("div", { class: "row" }, h("h2", null, "Read the pictures again"), start);
    put(this.rereading, h("div", { class: "card stack" }, heading, about));
  }
}
