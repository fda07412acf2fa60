// Where each photo item appears in each video, and for how long in all.

import { api, thumbnailUrl } from "../../lib/api.js";
import { ICONS, button } from "../../lib/controls.js";
import { h, put } from "../../lib/dom.js";
import { clock, count, nameOf, spanOf } from "../../lib/format.js";
import { emptyState, errorState } from "../../lib/states.js";
import { saveTable } from "../../lib/table.js";
import { progressCard } from "./clip.js";
import { saveMenu } from "./saving.js";

const FIRST_ROWS = 50;
const FIRST_SPANS = 8;
const TOTALS = ["id", "uid", "label", "source", "video", "video_label", "video_source", "total_s", "times"];

/** `host` is as for `findClip`. */
export async function showReport(host) {
  const signal = host.begin();
  const found = [];
  let [searched, total] = [0, 0];
  const finish = (stopped) => host.present([], answer(found, searched, stopped && total, host));
  const work = progressCard("Looking for each item", host, () => finish(true));
  host.present([], work.element);
  try {
    for (let after = 0; after != null; ) {
      const page = await api("POST", "appearances", { json: { after }, signal });
      found.push(...page.presences);
      [searched, total, after] = [searched + page.searched, page.total ?? total, page.next];
      work.show(searched / (total || 1), `Looked for ${searched.toLocaleString("en")} of ${count(total, "item")}`);
    }
    finish(false);
  } catch (error) {
    if (!signal.aborted) host.present([], errorState(error));
  }
}

const videoOf = (each) => ({ id: each.video, label: each.video_label, source: each.video_source });
const hitsOf = (each) => each.intervals.map((interval) => ({ ...interval, points: [], id: each.video, note: nameOf(each) }));

/** `of` is the number of all items, if the search was stopped before the last. */
function answer(found, searched, of, host) {
  if (!found.length) {
    const text =
      searched || of !== false
        ? `None of the ${count(searched, "item")} looked for is in any video.`
        : "Add photos of the things to look for, such as logos, products or posters.";
    return h("div", { class: "card" }, emptyState(ICONS.search, "No appearance", text));
  }
  const rows = found.toSorted((a, b) => b.total_s - a.total_s);
  const seen = new Set(rows.map((each) => each.id)).size;
  const totals = () => rows.map((each) => ({ ...each, times: each.intervals.length }));
  const menu = saveMenu(() => rows.flatMap(hitsOf));
  menu.append(button("Totals", () => saveTable("totals.csv", TOTALS, totals()), { title: "The time in all, as CSV" }));
  const notes = [
    of && `Stopped after ${searched.toLocaleString("en")} of ${count(of, "item")}.`,
    rows.some((each) => !each.complete) && "A video is not wholly indexed, so some may be missing.",
  ];
  const elements = [
    h(
      "div",
      { class: "verdict" },
      h("h2", null, `${seen.toLocaleString("en")} of ${count(searched, "item")} seen`),
      h("span", { class: "muted small" }, notes.filter(Boolean).join(" ")),
    ),
    menu,
  ];
  // The timeline marks one thing at a time: the one that is being played.
  const play = (each, hit) => (host.mark(hitsOf(each)), host.play(hit));
  return [...elements, growing({ class: "stack" }, rows, FIRST_ROWS, (each) => card(each, play))];
}

function card(each, play) {
  const told = h(
    "span",
    { class: "told" },
    h("strong", { class: "clipped" }, nameOf(each)),
    h("span", { class: "clipped" }, `in ${nameOf(videoOf(each))}`),
    h("span", { class: "muted" }, `${lengthOf(each.total_s)} in all, ${count(each.intervals.length, "time")}`),
  );
  const picture = h("img", { src: thumbnailUrl(each.id), alt: "", loading: "lazy" });
  const span = (hit) => button(spanOf(hit), () => play(each, hit), { title: "Play it" });
  return h(
    "section",
    { class: "card stack presence" },
    h("div", { class: "stretch" }, picture, told),
    growing({ class: "row spans" }, hitsOf(each), FIRST_SPANS, span),
  );
}

const lengthOf = (seconds) => (seconds < 60 ? `${seconds.toFixed(1)} s` : clock(seconds));

/** Show the first `shown` values, and a button for four times as many. */
function growing(attributes, values, shown, elementOf, element = h("div", attributes)) {
  const more = () => growing(attributes, values, 4 * shown, elementOf, element);
  const left = values.length - shown;
  return put(element, values.slice(0, shown).map(elementOf), left > 0 && button(`${left} more`, more, { kind: "quiet" }));
}
