// Adding files: the progress, and what became of each.

import { api, pause, thumbnailUrl } from "../../lib/api.js";
import { ICONS, button, toast } from "../../lib/controls.js";
import { h, put } from "../../lib/dom.js";
import { isArchive, isList, isLitter, isVideo } from "../../lib/files.js";
import { count, fileName } from "../../lib/format.js";
import { session } from "../../lib/session.js";
import { VideoUploads } from "../../lib/upload.js";
import { openOffer } from "./offer.js";
import { gradeOf, ratingBadge } from "./rating.js";

const AT_ONCE = 3;
const BATCH_FILES = 32;
const BATCH_BYTES = 1_000_000; // a larger photo travels alone, as a video does
const MOST_ROWS = 200; // of files that went well, and again of those with a remark; all skipped ones are listed
const BUSY_PAUSE_MS = 1000;

const travelsAlone = (file) => isVideo(file) || isArchive(file);

/** Take the next request's jobs off the queue. An item's pictures wait for each other, to keep their order. */
function takeBatch(jobs, busyUids) {
  const isFree = ({ entry }) => !busyUids.has(entry.uid);
  const start = jobs.findIndex(isFree);
  if (start < 0) return [];
  let bytes = 0;
  const head = jobs.slice(start, start + BATCH_FILES);
  const end = head.findIndex(
    (job) => !isFree(job) || (job.file && (travelsAlone(job.file) || (bytes += job.file.size) > BATCH_BYTES)),
  );
  return jobs.splice(start, end < 0 ? head.length : Math.max(end, 1));
}

/** Resolve to an outcome for each job, or for each file of an archive. */
async function send(batch, videos) {
  const [{ file, entry }] = batch;
  const body = new FormData();
  if (file && isArchive(file)) {
    body.append("archive", file, file.name);
    for (const [name, value] of Object.entries({ ...batch[0].naming, detail: entry.detail }))
      if (value) body.append(name, value);
    body.append("overwrite", entry.origin.overwrite);
    const outcomes = await videos.send(file.path, body, "archives");
    return outcomes.length ? outcomes : [{ status: "skipped", cause: "It holds no files." }];
  }
  if (file && isVideo(file)) {
    body.append("video", file, file.path);
    body.append("label", entry.label ?? "");
    body.append("metadata", JSON.stringify(entry.metadata ?? {}));
    if (entry.position) body.append("position", entry.position.join());
    body.append("origin", JSON.stringify(entry.origin));
    if (entry.uid) body.append("uid", entry.uid);
    return [await videos.send(file.path, body)];
  }
  const files = batch.map((job) => job.file).filter(Boolean);
  let photo = 0;
  const entries = batch.map((job) =>
    job.file ? { ...job.entry, photo: photo++, filename: job.name } : job.entry,
  );
  body.append("entries", JSON.stringify(entries));
  for (const each of files) body.append("photos", each);
  return api("POST", "batches", { body });
}

const memberName = ({ source }) => source?.replace(/^uploads\/[0-9a-f]+\//, "");
const fieldNames = (fields) => fields.map((name) => name.replace(/^metadata\./, "")).join(" and ");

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
  #jobs = []; // {file, name, entry}, waiting
  #busyUids = new Set(); // of the batches on their way
  #running = false;
  #videos = new VideoUploads();

  constructor(onFinished, { offersSearch = false } = {}) {
    Object.assign(this, { onFinished, offersSearch });
    addEventListener("beforeunload", (event) => this.#running && event.preventDefault());
  }

  /** Ask how to describe the files, by their names or by a list among them, and then add them. */
  offer(offered) {
    const all = offered
      .filter((file) => !isLitter(file))
      .sort((a, b) => a.path.localeCompare(b.path));
    if (!all.length) return toast("There are no pictures in that folder. Choose another.");
    const lists = all.filter((file) => isList(file) || (all.length === 1 && /\.txt$/i.test(file.name)));
    // As on the command line, an archive is opened only if it was itself chosen, not for lying in a folder.
    const shut = all.filter((file) => isArchive(file) && file.path.includes("/"));
    const files = all.filter((file) => !lists.includes(file) && !shut.includes(file));
    if (shut.length) toast(`Left out ${count(shut.length, "archive")}: to add one, choose it by itself.`);
    if (!files.length && !lists.length) return null;
    if (lists.length && files.some(isArchive))
      return toast("Put the list inside the archive, or add the archive first and then the list.");
    return openOffer(files, lists, (jobs) => this.#enqueue(jobs));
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
      progress: h("progress", { "aria-label": "Files done", value: 0, max: this.#jobs.length }),
      skipped: h("ul"),
      attention: h("ul"),
      fine: h("ul"),
    });
    put(
      this.buttons,
      button("Stop", () => {
        this.stopped = "Stopped.";
        this.#videos.stop();
      }),
    );
    put(
      this.element,
      h("div", { class: "row" }, this.heading, this.buttons),
      this.progress,
      this.#videos.element,
      h(
        "div",
        { class: "outcomes", tabindex: 0, role: "group", "aria-label": "Each file" },
        this.skipped,
        this.attention,
        this.fine,
      ),
    );
    this.element.hidden = false;
  }

  async #work() {
    for (let batch; !this.stopped && (batch = takeBatch(this.#jobs, this.#busyUids)).length;) {
      const uids = batch.map(({ entry }) => entry.uid).filter(Boolean);
      for (const uid of uids) this.#busyUids.add(uid);
      try {
        const outcomes = await send(batch, this.#videos);
        const unpacked = batch[0].file && isArchive(batch[0].file);
        this.progress.max += outcomes.length - batch.length;
        outcomes.forEach((outcome, index) =>
          this.#report(unpacked ? memberName(outcome) || batch[0].name : batch[index].name, outcome),
        );
      } catch (error) {
        if ([400, 413].includes(error.status)) {
          for (const { name } of batch) this.#report(name, { status: "skipped", cause: error.message });
          continue;
        }
        this.#jobs.unshift(...batch); // the files are not at fault, and sending one again cannot add it twice
        if (error.status === 429) await pause(BUSY_PAUSE_MS);
        else this.stopped ??= error.message;
      } finally {
        for (const uid of uids) this.#busyUids.delete(uid);
      }
    }
  }

  #report(name, outcome) {
    const status = outcome.status === "unchanged" ? "already there" : outcome.status;
    this.counts.set(status, (this.counts.get(status) ?? 0) + 1);
    this.progress.value += 1;
    this.heading.textContent = `Adding: ${this.progress.value.toLocaleString("en")} of ${count(this.progress.max, "file")}`;
    const duplicate = outcome.duplicate_of != null && `Same picture as ${fileName(outcome.duplicate_name)}.`;
    const other = fileName(outcome.lookalike_name);
    const confusable =
      outcome.confusable && `Differs too little from ${other} for a search to tell them apart.`;
    const lookalike = outcome.lookalike_of != null && `Like ${other}, but not the same.`;
    const isWeak = outcome.rating != null && gradeOf(outcome) !== "good";
    const weak = isWeak && (lookalike ? `Also: ${outcome.rating_reason}.` : outcome.rating_reason);
    const changed = outcome.changed?.length && `New ${fieldNames(outcome.changed)}.`;
    const kept = outcome.kept?.length && `Your edit of the ${fieldNames(outcome.kept)} was kept.`;
    const warning =
      outcome.cause || [outcome.note, changed, kept, duplicate, confusable].filter(Boolean).join(" ") || weak;
    // A look-alike is usual in a catalogue, so by itself it is no warning.
    const note = [!confusable && lookalike, warning].filter(Boolean).join(" ");
    const row = h(
      "li",
      null,
      outcome.id ? thumbnailOf(outcome.id) : h("span"),
      h("div", null, h("p", { class: "clipped" }, name), note && h("p", { class: "muted small" }, note)),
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
      !left.length && this.offersSearch && h("a", { class: "button", href: "#/search" }, "Try a search"),
      close,
    );
    session.refresh().then(this.onFinished, (error) => toast(error.message));
  }
}
