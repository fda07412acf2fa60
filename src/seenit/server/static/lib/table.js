// Saving answers as a CSV file.

import { h } from "./dom.js";

const FORMULA = /^(?='*[=+\-@\t\r])/; // what a spreadsheet would run, as in media/tables.py

const cell = (value) =>
  typeof value === "string" ? `"${value.replace(FORMULA, "'").replaceAll('"', '""')}"` : value;

/** Download the file `name`, with a row for each record. `columns` name the records' fields. */
export function saveTable(name, columns, records) {
  const rows = [columns, ...records.map((record) => columns.map((column) => cell(record[column])))];
  const href = URL.createObjectURL(new Blob([`\ufeff${rows.join("\r\n")}\r\n`], { type: "text/csv" }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
