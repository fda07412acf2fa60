// One item in a dialog: its card for a visitor, and for its owner a form beside its pictures.

import { api } from "../../lib/api.js";
import { factsOf } from "../../lib/card.js";
import { ICONS, button, confirmed, facts, openDialog, taskButton, toast } from "../../lib/controls.js";
import { h, put } from "../../lib/dom.js";
import { count, nameOf } from "../../lib/format.js";
import { pickItem } from "../../lib/item-picker.js";
import { removeItems } from "../../lib/removing.js";
import { session } from "../../lib/session.js";
import { ItemEditor } from "./editor.js";
import { PicturePanel } from "./pictures.js";

/** `onChanged(item)` is called when this item has changed, and `onOthers()` when items have come or gone. */
export function openItem(item, callbacks) {
  if (session.canManage) return new ItemDialog(item, callbacks).dialog;
  const pictures = new PicturePanel();
  pictures.show(item);
  const about = [
    item.uid && h("p", { class: "muted" }, item.uid),
    factsOf(item),
    facts({ position: item.position?.join(", ") }),
  ];
  return openDialog(
    nameOf(item),
    h("div", { class: "item" }, pictures.element, h("div", { class: "stack" }, about)),
  );
}

class ItemDialog {
  #form = h("form", { id: "item-form", onsubmit: (event) => this.#submit(event) });
  #problem = h("p", { class: "problem small", role: "alert" });
  #pictures = new PicturePanel(
    () => this.#reload(),
    () => this.onOthers(),
  );

  constructor(item, { onChanged, onOthers, onRemoved = onOthers }) {
    Object.assign(this, { onChanged, onOthers, onRemoved });
    this.#show(item);
    const footer = h(
      "footer",
      null,
      this.#problem,
      taskButton("Remove", () => this.#remove(), {
        kind: "danger",
        symbol: ICONS.trash,
        "aria-label": "Remove item",
      }),
      item.kind !== "video" && taskButton("Merge…", () => this.#merge()),
      button("Save", null, { kind: "primary end", type: "submit", form: this.#form.id }),
    );
    this.dialog = openDialog(
      nameOf(item),
      h("div", { class: "item" }, this.#pictures.element, this.#form),
      footer,
    );
    this.dialog.unsaved = () => this.editor.isChanged;
  }

  #show(item) {
    Object.assign(this, { item, editor: new ItemEditor(item) });
    this.#pictures.show(item);
    put(this.#form, this.editor.element);
  }

  /** After a change to its pictures. What has been typed stays. */
  async #reload() {
    this.item = await api("GET", `items/${this.item.id}`);
    this.#pictures.show(this.item);
    this.editor.follow(this.item);
    this.onChanged(this.item);
  }

  async #save() {
    if (this.editor.isChanged)
      this.#show(await api("PATCH", `items/${this.item.id}`, { json: this.editor.changes() }));
  }

  async #submit(event) {
    event.preventDefault();
    try {
      await this.#save();
      this.dialog.close();
      this.onChanged(this.item);
    } catch (error) {
      this.#problem.textContent = error.message;
    }
  }

  #remove() {
    const onRemoved = () => {
      this.dialog.close();
      this.onRemoved([this.item]);
    };
    return removeItems([this.item], { onRemoved, onRestored: () => this.onOthers() });
  }

  async #merge() {
    const advice = "The item that you pick is the same thing as this one, which gains its pictures.";
    const other = await pickItem("Merge with another item", advice, { without: this.item.id });
    if (!other) return;
    const consequence =
      `This item gains its ${count(other.pictures.length, "picture")}, and the facts that it lacks. ` +
      "Where both have a value, this item's is kept. That cannot be undone.";
    if (!(await confirmed(`Merge ${nameOf(other)} into ${nameOf(this.item)}?`, consequence, "Merge"))) return;
    await this.#save();
    const { item, dropped } = await api("POST", "merges", {
      json: { keep: this.item.id, others: [other.id] },
    });
    this.#show(item);
    const lost = dropped.map(
      ({ field, value }) => `${field.replace("metadata.", "")} ${JSON.stringify(value)}`,
    );
    toast(lost.length ? `Merged, without its ${lost.join(", ")}` : "Merged", {
      seconds: lost.length ? 15 : 5,
    });
    this.onOthers();
    await session.refresh();
  }
}
