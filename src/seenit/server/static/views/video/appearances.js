// A search's hits in videos: for each video, its appearances in order of time, as outlined keyframes.

import { thumbnailUrl } from "../../lib/api.js";
import { button } from "../../lib/controls.js";
import { h } from "../../lib/dom.js";
import { colourOf, count, milliseconds, nameOf, spanOf } from "../../lib/format.js";
import { Stage } from "../../lib/stage.js";
import { saveTable } from "../../lib/table.js";

const COLUMNS = ["id", "label", "source", "start_s", "end_s", "best_s"]; // named as by `seenit search --csv`

/** `onChoose(hit)` is called when one is clicked. */
export function appearanceList(hits, ms, onChoose) {
  const inOrder = hits.toSorted((a, b) => a.start_s - b.start_s);
  const videos = [...new Set(hits.map((hit) => hit.id))].map((id) => inOrder.filter((hit) => hit.id === id));
  const summary = `in ${count(videos.length, "video")} · ${milliseconds(ms)}`;
  return [
    h(
      "div",
      { class: "verdict" },
      h("h2", null, count(hits.length, "appearance")),
      h("span", { class: "muted small" }, summary),
    ),
    videos.map((group) => {
      const tiles = group.map((hit) => tile(hit, onChoose));
      return h(
        "section",
        { class: "card stack" },
        h("h3", { class: "clipped" }, nameOf(group[0])),
        h("div", { class: "sheet" }, tiles),
      );
    }),
    button("Save the times", () => saveTable("appearances.csv", COLUMNS, videos.flat())),
  ];
}

function tile(hit, onChoose) {
  const image = h("img", { src: thumbnailUrl(hit.id, hit.view), alt: "", loading: "lazy" });
  const stage = new Stage().show(image, hit.item_size);
  stage.draw([{ colour: colourOf(0), outline: hit.outline_in_item }], { veil: true });
  const times = spanOf(hit);
  return h(
    "button",
    { class: "sighting", title: "Play from here", onclick: () => onChoose(hit) },
    stage.element,
    times,
  );
}
