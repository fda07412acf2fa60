// Before files are added: how to name them, or how a list's columns describe them.

import { api, latestOnly } from "../../lib/api.js";
import { ICONS, button, checkbox, field, openDialog } from "../../lib/controls.js";
import { h, put } from "../../lib/dom.js";
import { LIST_TYPES, chooseFiles, isArchive } from "../../lib/files.js";
import { count, fileName } from "../../lib/format.js";
import { busyState } from "../../lib/states.js";

const MOST_LISTED = 50; // rows that are left out, and files that no row names
const stemOf = (path) => fileName(path).replace(/\.[^.]+$/, "");
const folderOf = (path) => path.split("/").at(-2) ?? "";

// The options of `add` for each choice. The server applies them to the files of an archive.
const NAMINGS = {
  "No label: show the file's name": {},
  "The file's name": { label_from: "name" },
  "The name of its folder": { label_from: "folder" },
  "The name of its folder, and one item for each folder": { label_from: "folder", uid_from: "folder" },
};
const PARTS = { name: stemOf, folder: folderOf };
const ROLES = { file: "File names", label: "Label", uid: "Your number (uid)" };
// Headings that are proposed for a role which no column has. The user sees that before anything is added.
const USUAL_HEADINGS = {
  label: /^((product|item|object)[ _]?)?(title|name)$/i,
  uid: /^(sku|(article|item|product|object|inventory|accession|catalogue)[ _]?(no\.?|number))$/i,
};
const OTHER_ROLES = { lat: "Latitude", lon: "Longitude", box: "Box", outline: "Outline", metadata: "Fact" };

/**
 * Ask how to add `files`, with the first of `lists` if there is one. `onJobs` then gets a job for each:
 * `{file, name, entry}`, where `entry` is that of POST batches, and a row for a picture of old has no file.
 */
export function openOffer(files, lists, onJobs) {
  const overwrite = h("input", { type: "checkbox" });
  const body = h("div", { class: "stack" });
  const detail = h("input", { type: "number", min: 32, placeholder: "Automatic" });
  const large = h(
    "details",
    { class: "small" },
    h("summary", null, "Maps, scans and other large pictures"),
    field("Smallest part to find, in pixels", detail),
  );
  let plan;
  const start = () => {
    if (!detail.checkValidity()) return (large.open = true) && detail.reportValidity();
    dialog.close();
    const completed = (entry) => ({
      ...entry,
      ...(detail.value && { detail: detail.valueAsNumber }),
      origin: { ...entry.origin, overwrite: overwrite.checked },
    });
    return onJobs(plan.jobs().map((job) => ({ ...job, entry: completed(job.entry) })));
  };
  const add = button("Add", start, { kind: "primary end", autofocus: true });
  const use = (list) => {
    add.disabled = false;
    plan = list ? new ListPlan(files, list, (ready) => (add.disabled = !ready)) : namingPlan(files);
    const another = () => chooseFiles({ accept: LIST_TYPES }, ([chosen]) => use(chosen));
    const others = lists.filter((each) => each !== list);
    put(
      body,
      plan.element,
      h(
        "div",
        { class: "row" },
        others.map((each) => button(`Use ${each.name}`, () => use(each), { symbol: ICONS.list })),
        !files.some(isArchive) &&
          button(list ? "Another list…" : "Use a spreadsheet…", another, { symbol: ICONS.list }),
        list && files.length > 0 && button("No list", () => use(null)),
      ),
      checkbox("Undo my edits to files that were added before", overwrite),
      files.length > 0 && large,
    );
  };
  use(lists[0]);
  const noun = files.every(isArchive) ? "archive" : "file";
  const title = files.length ? `Add ${count(files.length, noun)}` : "Update from a list";
  const dialog = openDialog(title, body, h("footer", null, add));
}

const plainJob = (file, naming = {}) => ({
  file,
  naming,
  name: file.path,
  entry: {
    label: PARTS[naming.label_from]?.(file.path),
    uid: PARTS[naming.uid_from]?.(file.path) || undefined,
    origin: { label_from_path: true },
  },
});

function namingPlan(files) {
  const choice = h(
    "select",
    null,
    Object.keys(NAMINGS).map((name) => h("option", null, name)),
  );
  const giver = files.some(isArchive)
    ? "A spreadsheet inside the archive, with the columns “file” and “label”, gives"
    : "A spreadsheet can give";
  const note = `A label is what a search answers. ${giver} labels, numbers and other facts.`;
  return {
    element: [field("Label", choice), h("p", { class: "muted small" }, note)],
    jobs: () => files.map((file) => plainJob(file, NAMINGS[choice.value])),
  };
}

/** A preview of a list: what each column is taken for, and which rows have found their files. */
class ListPlan {
  element = h("div", { class: "stack list-plan" }, busyState("Reading the list"));
  #chosen = {}; // role -> heading, where the user has overruled the guess
  #others = h("input", { type: "checkbox", checked: true });
  #preview = null;
  #sheet = "";

  constructor(files, list, onReady) {
    Object.assign(this, { files, list, onReady });
    this.#read();
  }

  jobs() {
    const byName = new Map(this.files.map((file) => [file.path, file]));
    const origin = { listed_in: this.list.name };
    const listed = this.#preview.entries.map(({ name, ...entry }) => ({
      file: byName.get(name),
      name: name ?? entry.label ?? entry.uid ?? `Item ${entry.item}`,
      entry: { ...entry, origin },
    }));
    const unlisted = this.#others.checked ? this.#preview.unlisted : [];
    return [...listed, ...unlisted.map((name) => plainJob(byName.get(name)))];
  }

  #read = latestOnly(
    async (signal, focused) => {
      this.onReady(false);
      const body = new FormData();
      body.append("list", this.list, this.list.name);
      body.append("names", JSON.stringify(this.files.map((file) => file.path)));
      for (const [role, heading] of Object.entries(this.#chosen)) body.append(`${role}_column`, heading);
      if (this.#sheet) body.append("sheet", this.#sheet);
      const isFirst = !this.#preview || (this.#sheet && this.#sheet !== this.#preview.sheet);
      this.#preview = await api("POST", "lists", { body, signal });
      if (isFirst && this.#propose()) return this.#read(focused);
      this.#show();
      this.element.querySelector(`select[name="${focused}"]`)?.focus();
      return this.element.isConnected && this.onReady(this.#preview.entries.length > 0);
    },
    (error) => {
      if (this.#preview) this.#show();
      else put(this.element);
      this.element.prepend(h("p", { class: "problem", role: "alert" }, error.message));
    },
  );

  /** Give the roles that no column has to columns with a usual heading, and say whether there were any. */
  #propose() {
    const { columns } = this.#preview;
    for (const [role, usual] of Object.entries(USUAL_HEADINGS)) {
      const column = columns.find((each) => each.role === "metadata" && usual.test(each.heading.trim()));
      if (column && !columns.some((each) => each.role === role)) this.#chosen[role] = column.heading;
    }
    return Object.keys(this.#chosen).length > 0;
  }

  #show() {
    const { rows, columns, entries, problems, unlisted } = this.#preview;
    const found = columns.some(({ role }) => role === "file") || entries.length > 0;
    const tally = found
      ? `${count(rows, "row")}, for ${count(entries.length, "picture")}.`
      : "Choose the column that names each row's file.";
    put(
      this.element,
      h("p", { role: "status" }, h("strong", null, this.list.name), ": ", tally),
      this.#preview.sheets.length > 1 && this.#sheetChoice(),
      h(
        "div",
        { class: "roles" },
        Object.keys(ROLES).map((role) => this.#roleChoice(role)),
      ),
      columnTable(columns),
      problems.length > 0 && listed(`${count(problems.length, "row is", "rows are")} left out`, problems),
      found &&
        unlisted.length > 0 && [
          listed(`${count(unlisted.length, "file is", "files are")} in no row`, unlisted),
          checkbox("Add those too, without facts", this.#others),
        ],
    );
  }

  #sheetChoice() {
    const { sheets, sheet } = this.#preview;
    const onchange = ({ target: { value } }) => {
      this.#sheet = value;
      this.#chosen = {};
      this.#read("sheet");
    };
    const options = sheets.map((name) => h("option", { value: name, selected: name === sheet }, name));
    return field("Sheet", h("select", { name: "sheet", onchange }, options));
  }

  #roleChoice(role) {
    const { columns } = this.#preview;
    const current = this.#chosen[role] ?? columns.find((column) => column.role === role)?.heading;
    const onchange = ({ target: { value } }) => {
      const others = Object.entries(this.#chosen).filter(
        ([other, heading]) => other !== role && heading !== value,
      );
      this.#chosen = Object.fromEntries(value ? [...others, [role, value]] : others);
      this.#read(role);
    };
    const options = columns.map(({ heading }) =>
      h("option", { value: heading, selected: heading === current }, heading),
    );
    const none =
      (!current || role in this.#chosen) &&
      h("option", { value: "" }, role === "file" ? "Automatic" : "No column");
    return field(ROLES[role], h("select", { name: role, onchange }, none, options));
  }
}

function columnTable(columns) {
  const rows = columns.map(({ heading, role, samples }) =>
    h(
      "tr",
      null,
      h("th", { scope: "row" }, heading),
      h(
        "td",
        null,
        h(
          "span",
          { class: role in ROLES ? "badge good" : "badge" },
          ROLES[role] ?? OTHER_ROLES[role] ?? role,
        ),
      ),
      h("td", { class: "muted clipped" }, samples.filter(Boolean).join(" · ")),
    ),
  );
  const head = ["Column", "Taken as", "First values"].map((text) => h("th", { scope: "col" }, text));
  return h("table", { class: "columns" }, h("thead", null, h("tr", null, head)), h("tbody", null, rows));
}

function listed(summary, lines) {
  const items = lines.slice(0, MOST_LISTED).map((line) => h("li", null, line));
  const more =
    lines.length > MOST_LISTED &&
    h("li", null, `and ${(lines.length - MOST_LISTED).toLocaleString("en")} more`);
  return h("details", { class: "small" }, h("summary", null, summary), h("ul", null, items, more));
}
