// The answers of this visit, to be saved as a table.

import { button } from "../../lib/controls.js";
import { h } from "../../lib/dom.js";
import { count } from "../../lib/format.js";
import { saveTable } from "../../lib/table.js";

// Named as by `seenit places locate --json`, with the position in two columns.
const COLUMNS = "query frame time_s place best score threshold route along lat lon".split(" ");

export class AnswerLog {
  rows = [];
  save = button("", () => saveTable("places.csv", COLUMNS, this.rows));
  clear = button("Clear", () => this.show([]), { kind: "quiet" });
  element = h("div", { class: "row answer-log", hidden: true }, this.save, this.clear);

  add(location) {
    const [lat, lon] = location.position ?? [];
    const fields = { ...location, lat, lon };
    this.rows.push(Object.fromEntries(COLUMNS.map((column) => [column, fields[column]])));
    this.show(this.rows);
  }

  show(rows) {
    this.rows = rows;
    this.element.hidden = !rows.length;
    this.save.textContent = `Save ${count(rows.length, "answer")}`;
  }
}
