// The fields of an item that its owner types: label, uid, facts and position.

import { ICONS, button, field } from "../../lib/controls.js";
import { h } from "../../lib/dom.js";

/** An input that knows whether it was changed. Inputs drop line breaks, so an untouched one must not be sent. */
function textInput(value, attributes) {
  const input = h(/\n/.test(value) ? "textarea" : "input", attributes);
  let shown;
  return Object.assign(input, {
    isChanged: () => input.value !== shown,
    reset(text) {
      input.value = text ?? "";
      shown = input.value;
      return input;
    },
  }).reset(value);
}

function refuse(input, message) {
  input.focus();
  throw new Error(message);
}

function positionOf(input) {
  const text = input.value.trim();
  if (!text) return null;
  const numbers = text.split(/\s*[,;]\s*|\s+/).map((part) => Number(part || NaN));
  if (numbers.length === 2 && numbers.every(Number.isFinite)) return numbers;
  return refuse(input, "Write a position as two numbers with decimal points, such as 59.33, 18.07.");
}

export class ItemEditor {
  #rows = []; // {key, value, inputs, element}
  #list = h("div", { class: "stack pairs" });
  #inputs;

  constructor(item) {
    const autofocus = matchMedia("(pointer: fine)").matches;
    const { label, uid, position } = (this.#inputs = {
      label: textInput(item.label, { placeholder: "What a search answers", autofocus }),
      uid: textInput(item.uid, { placeholder: "Unique to this item" }),
      position: textInput(item.position?.join(", "), { placeholder: "Latitude, longitude" }),
    });
    for (const [key, value] of Object.entries(item.metadata)) this.#addRow(key, value);
    const add = button("Add a field", () => this.#addRow().focus(), { kind: "quiet", symbol: ICONS.add });
    this.element = h(
      "div",
      { class: "stack" },
      h("div", { class: "names" }, field("Label", label), field("Your number (uid)", uid)),
      h("div", { class: "field" }, h("span", null, "Facts"), this.#list, h("div", null, add)),
      field("Position", position),
    );
  }

  /** A new picture may bring another position, which is shown unless one has been typed. */
  follow(item) {
    const { position } = this.#inputs;
    if (!position.isChanged()) position.reset(item.position?.join(", "));
  }

  get isChanged() {
    const touched = ({ key, inputs, element }) =>
      element.isConnected ? inputs.some((input) => input.isChanged()) : key !== "";
    return Object.values(this.#inputs).some((input) => input.isChanged()) || this.#rows.some(touched);
  }

  /** The body of a PATCH, with only what was touched. Throws if anything typed would be lost. */
  changes() {
    const { label, uid, position } = this.#inputs;
    return {
      ...(label.isChanged() && { label: label.value }),
      ...(uid.isChanged() && { uid: uid.value.trim() || null }),
      ...(position.isChanged() && { position: positionOf(position) }),
      metadata: this.#metadataChanges(),
    };
  }

  /** An untouched value is sent as it came, if at all, so numbers and lists keep their types. */
  #metadataChanges() {
    const [deleted, written, seen] = [[], [], new Set()];
    for (const { key, value, inputs, element } of this.#rows) {
      const [keyInput, valueInput] = inputs;
      const text = valueInput.value.trim();
      const newKey = !element.isConnected ? "" : keyInput.isChanged() ? keyInput.value.trim() : key;
      if (element.isConnected && !newKey && text)
        refuse(keyInput, `Give the value “${text}” a key, or delete it.`);
      if (seen.has(newKey)) refuse(keyInput, `Two fields have the key “${newKey}”: rename or delete one.`);
      if (key && newKey !== key) deleted.push([key, null]);
      if (!newKey) continue;
      seen.add(newKey);
      if (valueInput.isChanged()) written.push([newKey, text]);
      else if (newKey !== key) written.push([newKey, value]);
    }
    return Object.fromEntries([...deleted, ...written]);
  }

  #addRow(key = "", value = "") {
    const inputs = [
      textInput(key, { placeholder: "Key", "aria-label": "Key" }),
      textInput(typeof value === "string" ? value : JSON.stringify(value), {
        placeholder: "Value",
        "aria-label": key ? `Value of ${key}` : "Value",
      }),
    ];
    const remove = button("", () => element.remove(), {
      kind: "quiet",
      symbol: ICONS.close,
      "aria-label": `Delete the field ${key}`,
    });
    const element = h("div", null, inputs, remove);
    this.#rows.push({ key, value, inputs, element });
    this.#list.append(element);
    return inputs[0];
  }
}
