// One item, in a dialog where it can be edited, given another picture or removed.

import { api, thumbnailUrl } from "../../lib/api.js";
import { ICONS, button, confirmed, facts, field, openDialog, toast } from "../../lib/controls.js";
import { h } from "../../lib/dom.js";
import { PHOTO_TYPES, chooseFiles } from "../../lib/files.js";
import { count, nameOf } from "../../lib/format.js";
import { session } from "../../lib/session.js";
import { ratingBadge } from "./rating.js";

/** Ask, then remove the items and call `onRemoved(items)`. */
export async function removeItems(items, onRemoved) {
  const what = items.length === 1 ? nameOf(items[0]) : count(items.length, "item");
  if (
    !(await confirmed(
      `Remove ${what}?`,
      "This cannot be undone. The original files are not touched.",
      "Remove",
    ))
  )
    return;
  try {
    onRemoved(await api("POST", "removals", { json: { ids: items.map((item) => item.id) } }));
    toast(`Removed ${what}`);
    await session.refresh();
  } catch (error) {
    toast(error.message);
  }
}

export function openItem(item, callbacks) {
  const added =
    item.added && new Date(1000 * item.added).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const about = h(
    "div",
    { class: "stack" },
    h("img", { src: thumbnailUrl(item.id, item.view), alt: "" }),
    h("p", { class: "muted small" }, ratingBadge(item), " ", item.rating_reason),
    facts({ id: item.id, file: item.source, size: item.size?.join(" × "), added }),
    item.kind === "video" &&
      h("a", { class: "button", href: `#/video?item=${item.id}`, onclick: () => dialog.close() }, "Play"),
  );
  const details = session.canManage
    ? editor(item, callbacks, () => dialog.close())
    : h("div", { class: "stack" }, facts(item.metadata), facts({ position: item.position?.join(", ") }));
  const dialog = openDialog(nameOf(item), h("div", { class: "item" }, about, details));
}

function editor(item, { onChanged, onRemoved }, close) {
  const label = h("input", {
    value: item.label,
    placeholder: "None: the file's name is shown",
    autofocus: matchMedia("(pointer: fine)").matches,
  });
  const position = h("input", { value: item.position?.join(", "), placeholder: "Latitude, longitude" });
  const metadata = metadataEditor(item.metadata);
  const problem = h("p", { class: "problem small", role: "alert" });
  const attempt = async (change) => {
    try {
      const changed = await change();
      close();
      onChanged(changed);
    } catch (error) {
      problem.textContent = error.message;
    }
  };
  const shownLabel = label.value; // an input drops line breaks, so an untouched label is not sent
  const save = () => {
    const json = { metadata: metadata.changes(), position: positionOf(position.value) };
    if (label.value !== shownLabel) json.label = label.value;
    return api("PATCH", `items/${item.id}`, { json });
  };
  const replace = async (body) => {
    await api("PUT", `items/${item.id}/photo`, { body });
    return api("GET", `items/${item.id}`);
  };
  const remove = () =>
    removeItems([item], (items) => {
      close();
      onRemoved(items);
    });
  const onsubmit = (event) => {
    event.preventDefault();
    attempt(save);
  };
  const buttons = [
    button("Remove", remove, { kind: "danger", symbol: ICONS.trash }),
    item.kind !== "video" &&
      button("Replace picture", () =>
        chooseFiles({ accept: PHOTO_TYPES }, ([file]) => attempt(() => replace(file))),
      ),
    button("Save", null, { kind: "primary end", type: "submit" }),
  ];
  const fields = [field("Label", label), field("Position", position), metadata.element];
  return h("form", { class: "stack", onsubmit }, fields, problem, h("div", { class: "row" }, buttons));
}

function positionOf(text) {
  if (!text.trim()) return null;
  const numbers = text
    .trim()
    .split(/\s*[,;]\s*|\s+/)
    .map((part) => Number(part || NaN));
  if (numbers.length === 2 && numbers.every(Number.isFinite)) return numbers;
  throw new Error("Write a position as two numbers with decimal points, such as 59.33, 18.07.");
}

/** Rows of keys and values. Only rows that were touched are sent, so numbers and lists keep their types. */
function metadataEditor(metadata) {
  const rows = [];
  const list = h("div", { class: "stack pairs" });
  const addRow = (key = "", value = "") => {
    const text = typeof value === "string" ? value : JSON.stringify(value);
    const inputs = [
      h("input", { value: key, placeholder: "Key", "aria-label": "Key" }),
      h("input", { value: text, placeholder: "Value", "aria-label": "Value" }),
    ];
    const element = h(
      "div",
      null,
      inputs,
      button("", () => element.remove(), {
        kind: "quiet",
        symbol: ICONS.close,
        "aria-label": "Delete this field",
      }),
    );
    rows.push({ key, value, shown: inputs[1].value, inputs, element });
    list.append(element);
    return inputs[0];
  };
  const changes = () => {
    const [deleted, written] = [[], []];
    for (const { key, value, shown, inputs, element } of rows) {
      const [newKey, text] = [element.isConnected ? inputs[0].value : "", inputs[1].value];
      if (key && newKey !== key) deleted.push([key, null]);
      if (newKey && (newKey !== key || text !== shown)) written.push([newKey, text === shown ? value : text]);
    }
    return Object.fromEntries([...deleted, ...written]);
  };
  for (const [key, value] of Object.entries(metadata)) addRow(key, value);
  const add = button("Add a field", () => addRow().focus(), { kind: "quiet", symbol: ICONS.add });
  return {
    element: h("div", { class: "field" }, h("span", null, "Metadata"), list, h("div", null, add)),
    changes,
  };
}
