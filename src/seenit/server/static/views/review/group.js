// A card for scans that seem to show one thing, on which one click says what that is.

import { api, apiUrl } from "../../lib/api.js";
import { ICONS, button, checkbox, icon, taskButton, toast } from "../../lib/controls.js";
import { Cropper } from "../../lib/cropper.js";
import { h, put } from "../../lib/dom.js";
import { count, dateOf, nameOf } from "../../lib/format.js";
import { itemButton, pickItem } from "../../lib/item-picker.js";

const MOST_THUMBS = 24;

const photoOf = (scan, alt = "") =>
  h("img", { src: apiUrl(`scans/${scan.id}/content`), alt, loading: "lazy" });
const mark = (scans, state) => api("POST", "scans/marks", { json: { scans, state } });

/** The group's photos, one of them large and outlined. `chosen` is the scan that would be learned. */
class ScanPhotos {
  cropper = new Cropper();
  #thumbs = h("div", { class: "thumbs" });

  constructor(scans) {
    this.scans = scans.slice(0, MOST_THUMBS);
    this.element = h(
      "div",
      { class: "stack" },
      this.cropper.stage.element,
      scans.length > 1 && this.#thumbs,
      h("div", { class: "row" }, this.cropper.buttons),
    );
    const thumb = (scan) =>
      button(photoOf(scan), () => this.#choose(scan), { kind: "thumb", "aria-label": `Scan ${scan.id}` });
    put(this.#thumbs, this.scans.map(thumb));
    this.#choose(scans[0]);
  }

  #choose(scan) {
    this.chosen = scan;
    this.cropper.show(photoOf(scan, "A visitor's photo"), scan.size, scan.outline);
    this.scans.forEach((each, index) => (this.#thumbs.children[index].ariaPressed = String(each === scan)));
  }
}

function withoutPhoto([{ kind, kept }]) {
  const text = kind === "packet" && kept ? "A compact query has no photo" : "No photo was kept";
  return h("div", { class: "no-photo muted small" }, icon(ICONS.photo), text);
}

/** `onChanged()` is called once the log has changed, and `open(item)` for a new item, which needs a name. */
export function groupCard({ scans, suggestions, matches_now }, onChanged, open) {
  const pictured = scans.filter((scan) => scan.size);
  const photos = pictured.length > 0 && new ScanPhotos(pictured);
  const all = h("input", { type: "checkbox", checked: true });
  const ids = () =>
    [...new Set([photos.chosen, ...(all.checked ? scans : [])].filter(Boolean))].map(({ id }) => id);

  const settle = async (said, undo) => {
    toast(said, { action: "Undo", onAction: () => undo().then(onChanged) });
    await onChanged();
  };
  const assign = async (item) => {
    const learn = !(matches_now && item?.id === suggestions[0].id && pictured[0] === photos.chosen);
    const json = { scans: ids(), item: item?.id, box: photos.cropper?.picker.box, learn };
    const done = await api("POST", "scans/assignments", { json });
    const said = done.created
      ? "Made a new item"
      : `${done.picture ? "Added to" : "Counted for"} ${nameOf(done.item)}`;
    await settle(said, async () => {
      if (done.picture) await api("POST", "discards", { json: { pictures: [done.picture] } });
      await mark(done.scans, "open");
    });
    if (done.created) open(done.item);
  };
  const assignToAnother = async () => {
    const advice = photos
      ? "The marked part of the photo becomes a picture of it."
      : "The scans are counted for it.";
    const item = await pickItem("Which item is it?", advice);
    if (item) await assign(item);
  };
  const close = async (state) => {
    const marked = ids();
    await mark(marked, state);
    await settle(`Dismissed ${count(marked.length, "scan")}`, () => mark(marked, "open"));
  };

  const [newest] = scans;
  const times = scans.length > 1 ? `${count(scans.length, "time")}` : "once";
  const badges = [
    matches_now && h("span", { class: "badge good" }, "Recognised now"),
    scans.some((scan) => scan.filtered) && h("span", { class: "badge fair" }, "A filter was on"),
  ];
  const offer = (item) =>
    itemButton(taskButton, item, () => assign(item), { "aria-label": `It is ${nameOf(item)}` });
  return h(
    "article",
    { class: "card scan-group" },
    photos ? photos.element : withoutPhoto(scans),
    h(
      "div",
      { class: "stack" },
      h("h3", null, `${newest.verdict === "ambiguous" ? "Ambiguous" : "Missed"} ${times}`),
      h("p", { class: "row muted small" }, dateOf(newest.time), badges),
      suggestions.length > 0 &&
        h("div", { class: "field" }, h("span", null, "Is it one of these?"), suggestions.map(offer)),
      h(
        "div",
        { class: "row" },
        taskButton("Another item…", assignToAnother, { symbol: ICONS.search }),
        photos && taskButton("New item", () => assign(null), { symbol: ICONS.add }),
      ),
      h(
        "div",
        { class: "row" },
        taskButton("Not ours", () => close("unknown"), {
          kind: "quiet",
          title: "No match was the right answer",
        }),
        taskButton("Dismiss", () => close("dismissed"), { kind: "quiet" }),
      ),
      photos && scans.length > 1 && checkbox(`All ${scans.length} scans show the same thing`, all),
    ),
  );
}
