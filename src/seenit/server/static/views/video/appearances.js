// A search's hits in videos: for each video, its appearances in order of time, as outlined keyframes.

import { thumbnailUrl } from "../../lib/api.js";
import { button } from "../../lib/controls.js";
import { h } from "../../lib/dom.js";
import { colourOf, count, milliseconds, nameOf, spanOf } from "../../lib/format.js";
import { Stage } from "../../lib/stage.js";
import { clipLink, saveMenu } from "./saving.js";

/** `onChoose(hit)` is called when one is clicked. `onMore`, if there may be more, looks for them. */
export function appearanceList(hits, ms, onChoose, { onMore, complete = true } = {}) {
  const inOrder = hits.toSorted((a, b) => a.start_s - b.start_s);
  const videos = [...new Set(hits.map((hit) => hit.id))].map((id) => inOrder.filter((hit) => hit.id === id));
  const summary = `in ${count(videos.length, "video")} · ${milliseconds(ms)}`;
  const choose = (hit, control) => {
    for (const each of sections) each.querySelector("[aria-current]")?.removeAttribute("aria-current");
    control.setAttribute("aria-current", "true");
    onChoose(hit);
  };
  const sections = videos.map((group) =>
    h(
      "section",
      { class: "card stack" },
      h("h3", { class: "clipped" }, nameOf(group[0])),
      h(
        "div",
        { class: "sheet" },
        group.map((hit) => tile(hit, choose)),
      ),
    ),
  );
  return [
    h(
      "div",
      { class: "verdict" },
      h("h2", null, `${onMore ? "The first " : ""}${count(hits.length, "appearance")}`),
      h("span", { class: "muted small" }, summary),
      !complete && h("p", { class: "muted small" }, "A video is not wholly indexed, so some may be missing."),
    ),
    onMore && moreRow(onMore),
    saveMenu(() => videos.flat()),
    sections,
    onMore && moreRow(onMore),
  ];
}

const moreRow = (onMore) =>
  h("div", { class: "row" }, h("span", { class: "small" }, "There may be more."), button("Find more", onMore));

function tile(hit, onChoose) {
  const image = h("img", { src: thumbnailUrl(hit.id, hit.view), alt: "", loading: "lazy" });
  const stage = new Stage().show(image, hit.item_size);
  stage.draw([{ colour: colourOf(0), outline: hit.outline_in_item }], { veil: true });
  const asked = hit.query_start_s != null && spanOf({ start_s: hit.query_start_s, end_s: hit.query_end_s });
  const play = h(
    "button",
    { class: "sighting", title: "Play it", onclick: () => onChoose(hit, play) },
    stage.element,
    h("span", { class: "times" }, spanOf(hit), asked && h("span", { class: "muted" }, `${asked} of yours`)),
  );
  return h("div", { class: "sighted" }, play, clipLink(`items/${hit.id}`, hit.start_s, hit.end_s));
}
