// An item's pictures, one of them large. Its owner can add, replace, move and remove them.

import { api, thumbnailUrl } from "../../lib/api.js";
import { ICONS, button, taskButton, toast } from "../../lib/controls.js";
import { addPhoto, openCropper } from "../../lib/cropper.js";
import { h, put } from "../../lib/dom.js";
import { PHOTO_TYPES, chooseFiles } from "../../lib/files.js";
import { count, fileName, nameOf } from "../../lib/format.js";
import { pickItem } from "../../lib/item-picker.js";
import { removePicture } from "../../lib/removing.js";
import { session } from "../../lib/session.js";
import { ratingBadge } from "./rating.js";

export class PicturePanel {
  element = h("div", { class: "stack pictures" });
  #item;
  #chosen; // a picture's id

  /** `onChanged()` must fetch the item again and `show` it. `onMoved()` says that another item has changed. */
  constructor(onChanged, onMoved) {
    Object.assign(this, { onChanged, onMoved });
  }

  show(item) {
    const { pictures } = (this.#item = item);
    const picture = pictures.find(({ id }) => id === this.#chosen) ?? pictures[0];
    const hadFocus = this.element.contains(document.activeElement);
    const editable = session.canManage && item.kind !== "video";
    const thumb = (each, index) =>
      button(
        h("img", { src: thumbnailUrl(item.id, each.view), alt: "", loading: "lazy" }),
        () => this.#choose(each),
        {
          kind: "thumb",
          "aria-label": `Picture ${index + 1} of ${pictures.length}`,
          "aria-pressed": String(each === picture),
        },
      );
    const add = button("", () => this.#add(), {
      kind: "thumb",
      symbol: ICONS.add,
      "aria-label": "Add a picture",
    });
    put(
      this.element,
      h("img", { src: thumbnailUrl(item.id, picture.view), alt: "" }),
      (editable || pictures.length > 1) &&
        h("div", { class: "thumbs" }, pictures.map(thumb), editable && add),
      editable && h("div", { class: "row" }, this.#buttons(picture)),
      item.kind === "video" && h("a", { class: "button", href: `#/video?item=${item.id}` }, "Play"),
      session.canManage && aboutPicture(item, picture),
    );
    if (hadFocus) this.element.querySelector("[aria-pressed=true]")?.focus();
  }

  #choose(picture) {
    this.#chosen = picture.id;
    this.show(this.#item);
  }

  #buttons(picture) {
    const { onChanged } = this;
    const remove = () => removePicture(picture, { onRemoved: onChanged, onRestored: onChanged });
    return [
      button("Replace", () => this.#replace(picture), { "aria-label": "Replace picture" }),
      this.#item.pictures.length > 1 && [
        taskButton("Move…", () => this.#move(picture), { "aria-label": "Move picture" }),
        taskButton("Remove", remove, { kind: "danger", "aria-label": "Remove picture" }),
      ],
    ];
  }

  async #store(storing) {
    this.#chosen = (await storing).picture;
    await this.onChanged();
    return true;
  }

  /** One photo is offered for cropping. Several go in whole, and one that fails does not stop the others. */
  #add() {
    const add = (file, fields) => this.#store(addPhoto(file, { ...fields, item: this.#item.id }));
    chooseFiles({ accept: PHOTO_TYPES, multiple: true }, async (files) => {
      for (const file of files) {
        const adding =
          files.length > 1
            ? add(file)
            : openCropper("Add a picture", file, { Add: (fields) => add(file, fields) });
        await adding.catch((error) => toast(`${file.name}: ${error.message}`));
      }
    });
  }

  #replace(picture) {
    chooseFiles({ accept: PHOTO_TYPES }, ([file]) => {
      const replace = (fields) => {
        const query = { ...fields, picture: picture.id, filename: file.name };
        return this.#store(api("PUT", `items/${this.#item.id}/photo`, { body: file, query }));
      };
      openCropper("Replace the picture", file, { Replace: replace }).catch((error) => toast(error.message));
    });
  }

  async #move(picture) {
    const from = this.#item.id;
    const advice = "The picture leaves this item, and the item that you pick gains it.";
    const target = await pickItem("Move the picture", advice, { without: from, orNew: true });
    if (!target) return;
    const move = async (to) => {
      const item = await api("POST", "moves", { json: { pictures: [picture.id], to } });
      await this.onChanged();
      this.onMoved();
      return item;
    };
    toast(`Moved to ${nameOf(await move(target.id))}`, { action: "Undo", onAction: () => move(from) });
  }
}

function aboutPicture(item, picture) {
  const pages = picture.pages > 1 && count(picture.pages, "page");
  const about = [fileName(picture.source), picture.size?.join(" × "), pages, `item ${item.id}`].filter(
    Boolean,
  );
  return [
    h("p", { class: "muted small" }, ratingBadge(picture), " ", picture.rating_reason),
    h("p", { class: "muted small", title: picture.source }, about.join(" · ")),
  ];
}
