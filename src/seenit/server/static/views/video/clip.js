// A video as the query: which of its parts are stored footage, and where.

import { api, thumbnailUrl } from "../../lib/api.js";
import { ICONS, button } from "../../lib/controls.js";
import { h, loadStyle } from "../../lib/dom.js";
import { count, milliseconds, nameOf, spanOf } from "../../lib/format.js";
import { session } from "../../lib/session.js";
import { emptyState, errorState } from "../../lib/states.js";
import { uploadVideo } from "../../lib/upload.js";
import { clipLink, saveMenu } from "./saving.js";

await loadStyle(import.meta.url);

/** `host` has the video view's `begin()`, `present(hits, element)` and `play(hit)`. */
export async function findClip(file, host) {
  const signal = host.begin();
  const work = progressCard(`Sending ${file.name}`, host);
  host.present([], work.element);
  const show = (sent, share) => work.show(share || null, sent && `Looking for ${file.name}`);
  try {
    const form = new FormData();
    form.append("video", file);
    const result = session.canManage
      ? await uploadVideo("clips", form, { signal, show })
      : await (show(true), api("POST", "search", { body: file, signal }));
    if (signal.aborted) return;
    const footage = result.hits.filter((hit) => hit.start_s != null);
    host.present(footage, result.hits.length ? answer(result, footage, host) : noMatch(result));
  } catch (error) {
    if (!signal.aborted) host.present([], errorState(error));
  }
}

/** A bar with a Stop button. `show(null)` leaves open how far the work has come. */
export function progressCard(title, host, onStop = () => host.present([], null)) {
  const [caption, bar] = [h("span", { class: "clipped" }, title), h("progress", { "aria-label": title })];
  const stop = button("Stop", () => (host.begin(), onStop()), { kind: "end" });
  return {
    element: h("div", { class: "card stack working" }, h("div", { class: "row" }, caption, stop), bar),
    show(share, text) {
      if (share == null) bar.removeAttribute("value");
      else bar.value = share;
      if (text) caption.textContent = text;
    },
  };
}

const byQueryTime = (hits) => hits.toSorted((a, b) => a.query_start_s - b.query_start_s);
const querySpanOf = (hit) => spanOf({ start_s: hit.query_start_s, end_s: hit.query_end_s });

function answer(result, footage, host) {
  const photos = result.hits.filter((hit) => hit.start_s == null);
  const title = footage.length
    ? count(footage.length, "shared stretch", "shared stretches")
    : count(new Set(photos.map((hit) => hit.id)).size, "item");
  const list = h("ol", { class: "card stretches" });
  const choose = (hit, control) => {
    list.querySelector("[aria-current]")?.removeAttribute("aria-current");
    control.setAttribute("aria-current", "true");
    host.play(hit);
  };
  list.append(...byQueryTime(result.hits).map((hit) => row(hit, choose)));
  return [
    h(
      "div",
      { class: "verdict" },
      h("h2", null, title),
      h("span", { class: "muted small" }, milliseconds(result.ms)),
      !result.complete && h("p", { class: "muted small" }, "Not all could be searched, so some may be missing."),
    ),
    footage.length > 0 && saveMenu(() => byQueryTime(footage)),
    list,
  ];
}

function row(hit, onChoose) {
  const isFootage = hit.start_s != null;
  const speed = (hit.end_s - hit.start_s) / (hit.query_end_s - hit.query_start_s);
  const changes = [hit.mirrored && "mirrored", isFootage && Math.abs(speed - 1) > 0.05 && `${speed.toFixed(2)}× as fast`];
  const content = [
    h("img", { src: thumbnailUrl(hit.id, hit.view), alt: "", loading: "lazy" }),
    h(
      "span",
      { class: "told" },
      h("strong", { class: "clipped" }, nameOf(hit)),
      h("span", null, isFootage ? spanOf(hit) : "A photo item"),
      h("span", { class: "muted" }, [`${querySpanOf(hit)} of your clip`, ...changes.filter(Boolean)].join(", ")),
    ),
  ];
  if (!isFootage) return h("li", null, h("div", { class: "stretch" }, content));
  const play = h("button", { class: "stretch", title: "Play it", onclick: () => onChoose(hit, play) }, content);
  return h("li", null, play, clipLink(`items/${hit.id}`, hit.start_s, hit.end_s));
}

function noMatch({ related: [like] }) {
  const text = like
    ? `It shows the same scene as ${nameOf(like)}, but nothing in it moves in the same way.`
    : "No part of it, of a second or more, is in any video.";
  return h("div", { class: "card" }, emptyState(ICONS.search, "No shared footage", text));
}
