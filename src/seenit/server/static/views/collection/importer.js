// Adding files: how to label them, the progress, and what became of each.

import { api, pause, thumbnailUrl } from "../../lib/api.js";
import { ICONS, button, field, openDialog, toast } from "../../lib/controls.js";
import { h, put } from "../../lib/dom.js";
import { isVideo } from "../../lib/files.js";
import { count, fileName } from "../../lib/format.js";
import { session } from "../../lib/session.js";
import { gradeOf, ratingBadge } from "./rating.js";

const AT_ONCE = 3;
const BATCH_FILES = 32;
const BATCH_BYTES = 1_000_000; // a larger photo travels alone, as a video does
const MOST_ROWS = 200; // of files that went well, and again of those with a remark; all skipped ones are listed
const BUSY_PAUSE_MS = 1000;
// Hidden files, system litter, recycle bins and snapshots, as in media/listing.py.
const LITTER_NAMES = new Set([
  ...["thumbs.db", "ehthumbs.db", "desktop.ini", "$recycle.bin", "recycler", "system volume information"],
  ...["__macosx", "icon\r", "network trash folder", "lost+found"],
  ...["@eadir", "#recycle", "#snapshot", "@sharesnap", "@tmp"],
  ...["@recycle", "@recently-snapshot", "@__thumb", "@transcode"],
  ...["~snapshot", "~snapsht", "network recycle bin"],
]);
const HIDDEN = /^\.|^@GMT-\d{4}(\.\d\d){2}-\d\d(\.\d\d){2}$/;
const isLitter = (name) => HIDDEN.test(name) || LITTER_NAMES.has(name.toLowerCase());

const LABELS = {
  "No label: show the file's name": () => "",
  "The file's name": (path) => fileName(path).replace(/\.[^.]+$/, ""),
  "The name of its folder": (path) => path.split("/").at(-2) ?? "",
};

/** Take the next request's jobs off the queue. */
function takeBatch(jobs) {
  let bytes = 0;
  const head = jobs.slice(0, BATCH_FILES);
  const end = head.findIndex(({ file }) => isVideo(file) || (bytes += file.size) > BATCH_BYTES);
  return jobs.splice(0, end < 0 ? head.length : Math.max(end, 1));
}

/** Resolve to an outcome for each job. */
async function send(batch) {
  const [{ file, label, origin }] = batch;
  const body = new FormData();
  if (isVideo(file)) {
    body.append("video", file, file.path);
    body.append("label", label);
    body.append("origin", JSON.stringify(origin));
    return [await api("POST", "videos", { body })];
  }
  const entries = batch.map((job, photo) => ({
    photo,
    label: job.label,
    origin: job.origin,
    filename: job.file.path,
  }));
  body.append("entries", JSON.stringify(entries));
  for (const job of batch) body.append("photos", job.file);
  return api("POST", "batches", { body });
}

/** A browser's own lazy loading looks so far ahead that it would fetch a picture for every file added. */
const inSight = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    if (!isIntersecting) continue;
    target.src = thumbnailUrl(target.dataset.item);
    inSight.unobserve(target);
  }
});

function thumbnailOf(item) {
  const image = h("img", { "data-item": item, alt: "" });
  inSight.observe(image);
  return image;
}

export class Importer {
  element = h("section", { class: "card stack importer", "aria-label": "Adding", hidden: true });
  #jobs = []; // {file, label, origin}, waiting
  #running = false;

  constructor(onFinished) {
    this.onFinished = onFinished;
    addEventListener("beforeunload", (event) => this.#running && event.preventDefault());
  }

  /** Ask how to label the files, then add them. */
  offer(offered) {
    const files = offered
      .filter((file) => !file.path.split("/").some(isLitter))
      .sort((a, b) => a.path.localeCompare(b.path));
    if (!files.length) return toast("There are no pictures in that folder. Choose another.");
    const choice = h(
      "select",
      null,
      Object.keys(LABELS).map((name) => h("option", null, name)),
    );
    const overwrite = h("input", { type: "checkbox" });
    const start = () => {
      dialog.close();
      const origin = { label_from_path: true, overwrite: overwrite.checked };
      this.#enqueue(files.map((file) => ({ file, label: LABELS[choice.value](file.path), origin })));
    };
    const note = h(
      "p",
      { class: "muted small" },
      "Give pictures of one thing the same label. Labels can be changed later.",
    );
    const add = button("Add", start, { kind: "primary end", autofocus: true });
    const dialog = openDialog(
      `Add ${count(files.length, "file")}`,
      h(
        "div",
        { class: "stack" },
        field("Label", choice),
        note,
        h("label", { class: "row small" }, overwrite, "Undo my edits to files that were added before"),
        h("div", { class: "row" }, add),
      ),
    );
  }

  async #enqueue(jobs) {
    this.#jobs = this.#jobs.concat(jobs);
    if (this.#running) {
      this.progress.max += jobs.length;
      return;
    }
    this.#begin();
    this.#running = true;
    await Promise.all(Array.from({ length: AT_ONCE }, () => this.#work()));
    this.#running = false;
    this.#finish();
  }

  #begin() {
    Object.assign(this, {
      counts: new Map(),
      stopped: null,
      heading: h("h3", null, "Adding"),
      buttons: h("div", { class: "row end" }),
    });
    Object.assign(this, {
      progress: h("progress", { value: 0, max: this.#jobs.length }),
      skipped: h("ul"),
      attention: h("ul"),
      fine: h("ul"),
    });
    put(
      this.buttons,
      button("Stop", () => (this.stopped = "Stopped.")),
    );
    put(
      this.element,
      h("div", { class: "row" }, this.heading, this.buttons),
      this.progress,
      h("div", { class: "outcomes" }, this.skipped, this.attention, this.fine),
    );
    this.element.hidden = false;
  }

  async #work() {
    for (let batch; !this.stopped && (batch = takeBatch(this.#jobs)).length;) {
      try {
        (await send(batch)).forEach((outcome, index) => this.#report(batch[index].file, outcome));
      } catch (error) {
        if ([400, 413].includes(error.status)) {
          for (const { file } of batch) this.#report(file, { status: "skipped", cause: error.message });
          continue;
        }
        this.#jobs.unshift(...batch); // the files are not at fault, and sending one again cannot add it twice
        if (error.status === 429) await pause(BUSY_PAUSE_MS);
        else this.stopped = error.message;
      }
    }
  }

  #report(file, outcome) {
    const status = outcome.status === "unchanged" ? "already there" : outcome.status;
    this.counts.set(status, (this.counts.get(status) ?? 0) + 1);
    this.progress.value += 1;
    this.heading.textContent = `Adding: ${this.progress.value.toLocaleString("en")} of ${count(this.progress.max, "file")}`;
    const duplicate = outcome.duplicate_of != null && `Same picture as ${fileName(outcome.duplicate_name)}.`;
    const other = fileName(outcome.lookalike_name);
    const confusable = outcome.confusable && `Differs too little from ${other} for a search to tell them apart.`;
    const lookalike = outcome.lookalike_of != null && `Like ${other}, but not the same.`;
    const weak = outcome.rating != null && gradeOf(outcome) !== "good" && outcome.rating_reason;
    const changed = outcome.changed?.length && `New ${outcome.changed.join(" and ")}.`;
    const kept = outcome.kept?.length && `Your edit of the ${outcome.kept.join(" and ")} was kept.`;
    const warning = outcome.cause || [changed, kept, duplicate, confusable].filter(Boolean).join(" ") || weak;
    const note = warning || lookalike; // usual in a catalogue, so it must not crowd out the warnings
    const row = h(
      "li",
      null,
      outcome.id ? thumbnailOf(outcome.id) : h("span"),
      h("div", null, h("p", { class: "clipped" }, file.path), note && h("p", { class: "muted small" }, note)),
      status === "added"
        ? ratingBadge(outcome)
        : h("span", { class: outcome.cause ? "badge poor" : "badge" }, status),
    );
    const list = status === "skipped" ? this.skipped : warning ? this.attention : this.fine;
    list.prepend(row);
    if (list !== this.skipped) list.children[MOST_ROWS]?.remove();
  }

  #finish() {
    const left = this.#jobs.splice(0);
    const parts = [...this.counts]
      .sort()
      .map(([status, number]) => `${number.toLocaleString("en")} ${status}`);
    this.heading.textContent = left.length
      ? `${[...parts, `${left.length} left`].join(", ")}. ${this.stopped}`
      : parts.join(", ");
    this.progress.hidden = !left.length;
    const close = button("Close", () => (this.element.hidden = true), { kind: "quiet", symbol: ICONS.close });
    put(
      this.buttons,
      left.length > 0 && button("Carry on", () => this.#enqueue(left), { kind: "primary" }),
      close,
    );
    session.refresh().then(this.onFinished, (error) => toast(error.message));
  }
}
