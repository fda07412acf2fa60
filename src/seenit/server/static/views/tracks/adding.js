// The dialog that adds track files.

import { api } from "../../lib/api.js";
import { button, field, openDialog } from "../../lib/controls.js";
import { h, put } from "../../lib/dom.js";
import { count } from "../../lib/format.js";
import { busyState, errorState } from "../../lib/states.js";

export const TRACK_TYPES = ".csv,.tsv,.txt,.xml,.gpx";

/** The form that the server takes: the files of one recording or query, and how to read them. */
export function formOf(files, reading) {
  const form = new FormData();
  for (const file of files) form.append("files", file);
  form.append("reading", JSON.stringify(reading));
  return form;
}

/** Ask how to read the files, add them, and pass the last recording to `onAdded`. */
export function addFiles(files, onAdded) {
  const fps = h("input", { type: "number", min: 0, step: "any", placeholder: "25" });
  const [independent, cameras, shared] = [1, 2, 3].map(() => h("input", { type: "checkbox" }));
  const choice = (box, text) => h("label", { class: "row" }, box, text);
  const status = h("div");
  const add = button("Add", send, { kind: "primary end" });
  const dialog = openDialog(
    `Add ${files.length === 1 ? files[0].name : count(files.length, "track file")}`,
    h(
      "div",
      { class: "stack" },
      field("Frames a second, if the files count frames", fps),
      choice(independent, "Each track is a journey of its own"),
      files.length > 1 && [
        choice(cameras, "The files are cameras that filmed one scene"),
        choice(shared, "An id means the same object in all of them"),
      ],
      status,
      h("div", { class: "row" }, add),
    ),
  );

  async function send() {
    const reading = {
      fps: fps.valueAsNumber || null,
      independent: independent.checked || null,
      shared_ids: shared.checked,
    };
    let added;
    add.disabled = true;
    put(status, busyState("Adding", "A large file takes a moment."));
    try {
      for (const group of cameras.checked || shared.checked ? [files] : files.map((file) => [file]))
        added = await api("POST", "tracks", { body: formOf(group, reading) });
      dialog.close();
    } catch (error) {
      put(status, errorState(error));
      add.disabled = false;
    }
    if (added) onAdded(added);
  }
}
