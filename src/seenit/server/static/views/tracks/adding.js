// The dialog that adds videos and track files.

import { api } from "../../lib/api.js";
import { button, field, openDialog } from "../../lib/controls.js";
import { h, put } from "../../lib/dom.js";
import { VIDEO_TYPES, isVideo } from "../../lib/files.js";
import { count } from "../../lib/format.js";
import { errorState } from "../../lib/states.js";
import { upload } from "../../lib/upload.js";

export const TRACK_TYPES = `.csv,.tsv,.txt,.xlsx,.ods,.parquet,.xml,.gpx,${VIDEO_TYPES}`;
const ASK_EVERY_MS = 500;

/** The form that the server takes: the files of one recording or query, and how to read them. */
export function formOf(files, reading) {
  const form = new FormData();
  for (const file of files) form.append("files", file);
  form.append("reading", JSON.stringify(reading));
  return form;
}

/** Add one recording. `show(doing, share)` hears how far that has come. Hanging up stops the server too. */
async function addRecording(files, reading, show, signal) {
  const [body, job] = [formOf(files, reading), crypto.getRandomValues(new Uint32Array(4)).join("-")];
  let sent = false;
  body.append("job", job);
  const ask = async () => {
    const share = await api("GET", "tracks/progress", { query: { job }, signal }).catch(() => null);
    if (sent && share !== null) show("Finding what moves", share);
  };
  const asking = setInterval(() => sent && ask(), ASK_EVERY_MS);
  const onProgress = (share) => ((sent = share >= 1) ? show("Reading") : show("Sending", share));
  onProgress(0);
  try {
    return await upload("tracks", body, { signal, onProgress });
  } finally {
    clearInterval(asking);
    sent = false;
  }
}

/** Ask how to read the files, add them, and pass the last recording to `onAdded`. */
export function addFiles(files, onAdded) {
  const videos = files.filter(isVideo).length;
  const tables = files.length - videos;
  const fps = h("input", { type: "number", min: 0, step: "any", placeholder: "25" });
  const [independent, cameras, shared] = [1, 2, 3].map(() => h("input", { type: "checkbox" }));
  const offsets = files.map(() => h("input", { type: "number", step: "any", placeholder: "0" }));
  const clocks = h(
    "div",
    { class: "stack", hidden: true },
    files.map((file, at) => field(`Seconds to add to the clock of ${file.name}`, offsets[at])),
  );
  const together = () => cameras.checked || shared.checked;
  const choice = (box, text) => h("label", { class: "row" }, box, text);
  const status = h("div", { class: "stack" });
  const add = button("Add", send, { kind: "primary end" });
  const stop = button("Stop", () => stopping.abort(), { kind: "end", hidden: true });
  const done = new Set(); // these are not sent again after a failure
  let stopping;
  const dialog = openDialog(
    `Add ${files.length === 1 ? files[0].name : count(files.length, tables ? "file" : "video")}`,
    h(
      "div",
      { class: "stack", onchange: () => (clocks.hidden = !together()) },
      videos > 0 &&
        h("p", { class: "muted" }, "Whatever moves is tracked, and the footage is kept. The camera must be fixed."),
      tables > 0 && [
        field("Frames a second, if the files count frames", fps),
        choice(independent, "Each track is a journey of its own"),
      ],
      files.length > 1 && [
        choice(cameras, "The files are cameras that filmed one scene"),
        !videos && choice(shared, "An id means the same object in all of them"),
        clocks,
      ],
      status,
      h("div", { class: "row" }, add, stop),
    ),
  );
  dialog.addEventListener("close", () => stopping?.abort());

  function shower(name) {
    const [phase, bar] = [h("span", { class: "muted end" }), h("progress", { "aria-label": name })];
    put(status, h("div", { class: "row small" }, h("span", { class: "clipped" }, name), phase), bar);
    return (doing, share) => {
      phase.textContent = share === undefined ? doing : `${doing} ${Math.floor(100 * share)}%`;
      if (share === undefined) bar.removeAttribute("value");
      else bar.value = share;
    };
  }

  async function send() {
    const reading = {
      fps: fps.valueAsNumber || null,
      independent: independent.checked || null,
      shared_ids: shared.checked,
      offsets: together() ? offsets.map((input) => input.valueAsNumber || 0) : [],
    };
    const groups = together() ? [files] : files.filter((file) => !done.has(file)).map((file) => [file]);
    const { signal } = (stopping = new AbortController());
    const errors = [];
    let added;
    [add.hidden, stop.hidden] = [true, false];
    for (const group of groups) {
      try {
        added = await addRecording(group, reading, shower(group.map(({ name }) => name).join(" + ")), signal);
        done.add(group[0]);
      } catch (error) {
        if (signal.aborted) break;
        errors.push(errorState(error));
      }
    }
    [add.hidden, stop.hidden] = [false, true];
    put(status, errors);
    if (!errors.length && !signal.aborted) dialog.close();
    if (added) onAdded(added);
  }
}
