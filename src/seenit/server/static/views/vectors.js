// The user's own vectors: add .npy files to sets, and find the nearest codes to a vector or an id.

import { api, latestOnly } from "../lib/api.js";
import { ICONS, button, confirmed, field, toast, toggle } from "../lib/controls.js";
import { h, loadStyle, put } from "../lib/dom.js";
import { acceptFiles, chooseFiles } from "../lib/files.js";
import { count } from "../lib/format.js";
import { session } from "../lib/session.js";
import { emptyState, errorState, invitation } from "../lib/states.js";
import { addFile, findNeighbours, formOf } from "./vectors/forms.js";

await loadStyle(import.meta.url);

export const title = "Vectors";
export const symbol = "M5 19 19 5M13 5h6v6M5 19V9M5 19h10";
export const mount = (root) => new VectorsView(root);

const MOST_SHOWN = 5000; // neighbours

const chooseArray = (onFile) => chooseFiles({ accept: ".npy" }, ([file]) => onFile(file));

/** One whole number is an id. Anything else is a vector, as JSON, Python or a spreadsheet writes it. */
function queryOf(text) {
  if (/^-?\d+$/.test(text)) return { like: `[${BigInt(text)}]` };
  const values = text.split(/[\s,[\]]+/).filter(Boolean);
  if (values.some((value) => !Number.isFinite(Number(value))))
    throw new Error("Type one id, or the numbers of a vector with commas or spaces between them.");
  return { vectors: JSON.stringify(values.map(Number)) };
}

class VectorsView {
  sets = [];
  file = null; // the queries, or else what is typed
  which = h("select", { "aria-label": "Set", onchange: () => this.pick() });
  about = h("span", { class: "muted" });
  typed = h("input", { onkeydown: ({ key }) => key === "Enter" && this.ask() });
  top = h("input", { type: "number", min: 1, value: 10, onchange: () => this.search() });
  radius = h("input", { type: "number", min: 0, placeholder: "Any", onchange: () => this.search() });
  rerank = toggle("Re-rank", () => this.search(), {
    title: "Order the best codes by the query's own vector",
  });
  answers = h("div", { class: "stack", "aria-live": "polite" });

  constructor(root) {
    this.root = root;
    const manage = session.canManage && [
      button("Add vectors", () => chooseArray(this.add), { kind: "end", symbol: ICONS.add }),
      button("", () => this.drop(), { kind: "quiet", symbol: ICONS.trash, "aria-label": "Remove this set" }),
    ];
    this.workspace = h(
      "div",
      { class: "stack" },
      h("div", { class: "row" }, this.which, this.about, manage),
      h(
        "div",
        { class: "card row asking" },
        field("An id, or the numbers of a vector", this.typed),
        button("Search", () => this.ask(), { kind: "primary", symbol: ICONS.search }),
        button("Search by file", () => chooseArray((file) => this.ask(file))),
        field("Results", this.top),
        field("Within bits", this.radius),
        this.rerank,
      ),
      this.answers,
    );
    acceptFiles(root, "Drop a .npy file", ([file]) => (this.set ? this.ask(file) : this.add(file)));
  }

  get set() {
    return this.sets[this.which.selectedIndex];
  }

  enter() {
    this.load(this.set?.name);
  }

  add = (file) =>
    addFile(file, this.sets, this.set?.name ?? "default", ({ name, added, first_id }) => {
      const numbered = first_id === null ? "" : `, with ids from ${first_id}`;
      toast(`${numbered && !added ? "Already there" : `Added ${count(added, "row")}`}${numbered}.`);
      this.load(name);
    });

  async drop() {
    const { name, codes } = this.set;
    if (await confirmed(`Remove ${name}?`, `Its ${count(codes, "code")} will no longer be found.`, "Remove"))
      this.change(api("DELETE", "vectors", { query: { name } }));
  }

  async remove(id) {
    const { name } = this.set;
    if (await confirmed(`Remove id ${id}?`, `Its code will no longer be found in ${name}.`, "Remove"))
      this.change(api("POST", "vectors/removals", { body: formOf({ ids: `[${id}]` }), query: { name } }));
  }

  async change(done) {
    await done.catch((error) => toast(error.message));
    this.typed.value = "";
    this.enter();
  }

  load = latestOnly(
    async (signal, wanted) => {
      const before = this.set?.name;
      this.sets = await api("GET", "vectors", { signal });
      session.refresh().catch(() => {}); // the count in the masthead
      put(
        this.which,
        this.sets.map(({ name }) => h("option", { selected: name === wanted }, name)),
      );
      put(this.root, this.set ? this.workspace : this.welcome());
      if (this.set) this.pick(this.set.name === before ? this.file : null);
    },
    (error) =>
      put(
        this.root,
        errorState(error, () => this.enter()),
      ),
  );

  welcome() {
    return invitation(
      "Search your own embeddings",
      "Add a .npy file with a vector in each row, such as CLIP or text embeddings. seenit shrinks them to short codes, and finds those nearest to any vector.",
      session.canManage
        ? button("Add vectors", () => chooseArray(this.add), { kind: "primary", symbol: ICONS.add })
        : "This collection has none yet.",
    );
  }

  pick(file) {
    const { codes, bits, dimensions } = this.set;
    const source = dimensions ? `from ${count(dimensions, "dimension")}` : "ready-made";
    this.about.textContent = `${count(codes, "code")} of ${bits} bits, ${source}`;
    this.ask(file);
  }

  ask(file = null) {
    this.file = file;
    if (file) this.typed.value = "";
    this.search();
  }

  search = latestOnly(
    async (signal) => {
      const text = this.typed.value.trim();
      if (!this.file && !text) {
        const advice = "Type an id or a vector, or drop a .npy file with a query in each row.";
        return put(this.answers, emptyState(symbol, "What is nearest?", advice));
      }
      const arrays = this.file ? { vectors: this.file } : queryOf(text);
      const [top, radius] = [this.top.value || null, this.radius.value || null];
      this.rerank.disabled = !this.set.dimensions || !arrays.vectors || radius !== null;
      const rerank = this.rerank.pressed && !this.rerank.disabled;
      this.show(await findNeighbours(arrays, { name: this.set.name, top, radius, rerank }, signal), arrays);
    },
    (error) => put(this.answers, errorState(error)),
  );

  show(found, { like }) {
    let room = MOST_SHOWN;
    const cards = [];
    for (const { query, ids, distances } of found) {
      if (room <= 0) break;
      const heading = like ? `Id ${query}` : this.file ? `Row ${query}` : "Your vector";
      const remove =
        like && session.canManage && button("Remove", () => this.remove(query), { kind: "danger end" });
      const near = ids.slice(0, room).map((id, rank) => this.neighbour(id, distances[rank]));
      const listed = near.length ? near : h("span", { class: "muted" }, "Nothing is that near.");
      cards.push(h("article", { class: "card row neighbours" }, h("h3", null, heading), listed, remove));
      room -= ids.length || 1;
    }
    const rest =
      room < 0 || cards.length < found.length ? " There are more: seenit vectors search lists all." : "";
    const legend = `Ids, nearest first, with their distances. Click one to search from it.${rest}`;
    put(this.answers, h("p", { class: "muted small" }, legend), cards);
  }

  neighbour(id, distance) {
    const text = Number.isInteger(distance) ? count(distance, "bit") : distance.toPrecision(3);
    return button([String(id), h("span", { class: "badge" }, text)], () => {
      this.typed.value = id;
      this.ask();
    });
  }
}
