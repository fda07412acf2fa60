// Several photos at once: a row for each with its answer, and a table to save.

import { api, latestOnly, thumbnailUrl } from "../../lib/api.js";
import { ICONS, button } from "../../lib/controls.js";
import { h, put } from "../../lib/dom.js";
import { count, nameOf } from "../../lib/format.js";
import { saveTable } from "../../lib/table.js";

const AT_ONCE = 2;
const PHOTOS_OWN_FAULT = [400, 413, 415, 422]; // any other failure would meet the rest too, and so ends the run
// Named as by `seenit search --csv`.
const COLUMNS = "query verdict confidence error id uid label score inliers page start_s end_s".split(" ");
const VERDICTS = {
  match: ["Match", "good"],
  likely: ["Likely", "fair"],
  ambiguous: ["One of these", "fair"],
  none: ["No match", ""],
};

export class PhotoBatch {
  element = h("section", { class: "card stack batch", hidden: true, "aria-label": "All the photos" });
  #rows = []; // {file, element, answer}
  #status = h("h2", { role: "status" });
  #problem = h("div", { class: "row" });
  #save = button("Save answers", () => this.#saveAnswers(), { kind: "end", symbol: ICONS.download });
  #close = button(
    "Close",
    () => {
      this.start([]);
      this.onClosed();
    },
    { kind: "quiet", symbol: ICONS.close },
  );

  /** `onChosen(file)` shows one of the photos, and `onClosed` follows a press on Close. */
  constructor(onChosen, onClosed) {
    Object.assign(this, { onChosen, onClosed });
  }

  /** Search for each file, with the filter in `query`. With no files, the list goes. */
  start(files, query = {}) {
    this.#rows = files.map((file) => {
      const row = { file, answer: null };
      row.element = h("button", { type: "button", onclick: () => this.#choose(row) });
      return row;
    });
    const list = h(
      "ul",
      null,
      this.#rows.map((row) => h("li", null, row.element)),
    );
    put(this.element, h("div", { class: "row" }, this.#status, this.#save, this.#close), this.#problem, list);
    this.element.hidden = !files.length;
    this.again(query);
  }

  /** Search for the same files with another filter. */
  again(query) {
    for (const row of this.#rows) this.#fill(row, null);
    this.#run(query);
  }

  #run = latestOnly(
    async (signal, query) => {
      this.query = query;
      put(this.#problem);
      this.#count();
      const waiting = this.#rows.filter((row) => !row.answer);
      const work = async () => {
        for (let row; (row = waiting.shift());) {
          const asked = { ...query, unlogged: Boolean(row.sent) }; // only the first time is a scan
          row.sent = true;
          const answer = await api("POST", "search", { body: row.file, query: asked, signal }).catch((error) => {
            if (PHOTOS_OWN_FAULT.includes(error.status)) return { error: error.message, hits: [] };
            waiting.length = 0;
            throw error;
          });
          signal.throwIfAborted();
          this.#fill(row, answer);
          this.#count();
        }
      };
      await Promise.all(Array.from({ length: AT_ONCE }, work));
    },
    (error) =>
      put(
        this.#problem,
        h("p", { class: "problem", role: "alert" }, error.message),
        button("Carry on", () => this.#run(this.query)),
      ),
  );

  #choose(chosen) {
    for (const row of this.#rows) row.element.ariaCurrent = row === chosen ? "true" : null;
    this.onChosen(chosen.file);
  }

  #fill(row, answer) {
    const [word, tone] = answer?.error ? ["Not read", "poor"] : (VERDICTS[answer?.verdict] ?? ["Waiting", ""]);
    const hits = answer?.hits ?? [];
    const said = answer?.error ?? [...new Set(hits.map(nameOf))].join(", ");
    const unsearched = answer?.complete === false && "Part of the collection could not be searched";
    row.answer = answer;
    row.element.disabled = !answer || Boolean(answer.error);
    put(
      row.element,
      hits.length ? h("img", { src: thumbnailUrl(hits[0].id, hits[0].view), alt: "", loading: "lazy" }) : h("span"),
      h("span", null, h("strong", null, said || unsearched), h("span", { class: "muted small" }, row.file.path)),
      h("span", { class: `badge ${tone}` }, word),
    );
  }

  #count() {
    const answers = this.#rows.map((row) => row.answer).filter(Boolean);
    const matched = answers.filter((answer) => answer.hits.length).length;
    const all = count(this.#rows.length, "photo");
    const filtered = Object.values(this.query).flat().some(Boolean);
    this.#status.textContent =
      answers.length < this.#rows.length
        ? `Searched ${answers.length.toLocaleString("en")} of ${all}`
        : `${matched.toLocaleString("en")} of ${all} matched${filtered ? ", with the filter" : ""}`;
    this.#save.disabled = !answers.length;
  }

  /** A row for each hit, or one for a photo that has none. */
  #saveAnswers() {
    const records = this.#rows.flatMap(({ file, answer }) => {
      const { hits, ...result } = answer ?? { error: "It was not searched.", hits: [] };
      return (hits.length ? hits : [{}]).map((hit) => ({ ...result, ...hit, query: file.path }));
    });
    saveTable("answers.csv", COLUMNS, records);
  }
}
