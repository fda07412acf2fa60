// Learning a photo that matched nothing: as a new item, or as one more picture of an old one.

import { field } from "../../lib/controls.js";
import { addPhoto, openCropper } from "../../lib/cropper.js";
import { h } from "../../lib/dom.js";
import { pickItem } from "../../lib/item-picker.js";

/** `box` is the region that was searched, if any. The item opens once it has the photo. */
export async function offerToAdd(photo, box) {
  const label = h("input", { placeholder: "What a search should answer" });
  const add = async (fields) => {
    const { id } = await addPhoto(photo, fields);
    dialog.close();
    location.hash = `#/collection?item=${id}`;
  };
  const addToAnother = async (fields) => {
    const item = await pickItem(
      "Add to an item",
      "The photo becomes one more picture of the item that you pick.",
    );
    if (item) await add({ ...fields, item: item.id });
  };
  const choices = {
    "Add to an item…": addToAnother,
    "Add as new": (fields) => add({ ...fields, label: label.value }),
  };
  const dialog = await openCropper("Add this photo", photo, choices, {
    box,
    inScene: true,
    extra: field("Label", label),
  });
  dialog.unsaved = () => label.value !== "";
}
