// Removing items and pictures. They are hidden at once, and erased only when the time to undo that has passed.

import { api } from "./api.js";
import { toast } from "./controls.js";
import { count, nameOf } from "./format.js";
import { session } from "./session.js";

const UNDO_S = 240; // within the server's five minutes, whatever this device's clock says

async function discard(json, what, { onRemoved, onRestored }) {
  const removal = await api("POST", "discards", { json });
  const undo = async () => {
    await onRestored(await api("POST", `discards/${removal.id}/restore`));
    await session.refresh();
  };
  await onRemoved(removal);
  if (removal.pictures.length) toast(`Removed ${what}`, { action: "Undo", onAction: undo, seconds: UNDO_S });
  else toast("That had been removed already.");
  await session.refresh();
}

/** Items that have gone already do no harm. `onRemoved()` and `onRestored(items)` keep the view up to date. */
export const removeItems = (items, callbacks) =>
  discard(
    { items: items.map((item) => item.id) },
    items.length === 1 ? nameOf(items[0]) : count(items.length, "item"),
    callbacks,
  );

export const removePicture = (picture, callbacks) =>
  discard({ pictures: [picture.id] }, "the picture", callbacks);
