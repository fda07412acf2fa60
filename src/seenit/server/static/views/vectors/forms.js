// Sending arrays, and the dialog that adds them.

import { api, request } from "../../lib/api.js";
import { button, field, openDialog } from "../../lib/controls.js";
import { h, put } from "../../lib/dom.js";
import { busyState, errorState } from "../../lib/states.js";

/** The form that the server takes. Each value is a .npy file or a JSON list as text, or is left out. */
export function formOf(arrays) {
  const form = new FormData();
  for (const [name, value] of Object.entries(arrays)) if (value) form.append(name, value);
  return form;
}

/** Resolves to each query's neighbours. Ids have 64 bits, which is more than a number holds. */
export async function findNeighbours(arrays, query, signal) {
  const response = await request("POST", "vectors/search", { body: formOf(arrays), query, signal });
  const keepDigits = (key, value, context) =>
    Number.isInteger(value) && !Number.isSafeInteger(value) ? (context?.source ?? value) : value;
  return JSON.parse(await response.text(), keepDigits);
}

/** Ask into which set a .npy file goes, add it, and pass the answer to `onAdded`. */
export function addFile(vectors, sets, suggested, onAdded) {
  const name = h("input", { value: suggested, required: true, list: "vector-sets", oninput: showShape });
  const known = sets.map((set) => h("option", { value: set.name }));
  const [ids, labels] = [1, 2].map(() => h("input", { type: "file", accept: ".npy" }));
  const bits = h("input", { type: "number", min: 8, step: 8, placeholder: "One a dimension, up to 256" });
  const codes = h("input", { type: "checkbox" });
  const shape = h(
    "div",
    { class: "stack" },
    field("Bits of each code", bits),
    field("Labels for the codes to follow (optional .npy)", labels),
    h("label", { class: "row" }, codes, "The rows are packed binary codes already"),
  );
  const status = h("div");
  const add = button("Add", send, { kind: "primary end" });
  const dialog = openDialog(
    `Add ${vectors.name}`,
    h(
      "div",
      { class: "stack" },
      field("Set: one that exists, or a new name", name),
      h("datalist", { id: "vector-sets" }, known),
      field("An id for each row (optional .npy)", ids),
      shape,
      status,
      h("div", { class: "row" }, add),
    ),
  );
  showShape();

  function showShape() {
    shape.hidden = sets.some((set) => set.name === name.value.trim());
  }

  async function send() {
    if (!name.reportValidity() || !(shape.hidden || bits.reportValidity())) return;
    const body = formOf({ vectors, ids: ids.files[0], labels: !shape.hidden && labels.files[0] });
    const options = !shape.hidden && { bits: bits.value || null, codes: codes.checked };
    add.disabled = true;
    put(status, busyState("Adding", "A large file takes a moment."));
    try {
      onAdded(await api("POST", "vectors", { body, query: { name: name.value.trim(), ...options } }));
      dialog.close();
    } catch (error) {
      put(status, errorState(error));
      add.disabled = false;
    }
  }
}
