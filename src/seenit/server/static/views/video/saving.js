// Saving what was found in videos: the times, for spreadsheets and editors, and clips.

import { request } from "../../lib/api.js";
import { ICONS, button, icon, toast } from "../../lib/controls.js";
import { h, put } from "../../lib/dom.js";
import { spanOf } from "../../lib/format.js";
import { session } from "../../lib/session.js";

const SAVE = "M12 4v11M7.5 11l4.5 4.5 4.5-4.5M5 20h14";
const FORMATS = {
  csv: ["CSV", "A table for spreadsheets, with timecodes"],
  edl: ["EDL", "An edit list, which every video editor opens"],
  otio: ["OTIO", "An OpenTimelineIO timeline"],
};
const FIELDS = ["id", "start_s", "end_s", "best_s", "note", "query_start_s", "query_end_s"];

/** Save an answer under the name that the server gives it, and keep the button busy meanwhile. */
async function download(control, ...call) {
  if (control.ariaBusy === "true") return;
  control.ariaBusy = "true";
  try {
    const response = await request(...call);
    const [, plain, escaped] = /filename="(.*)"|filename\*=utf-8''(.*)/.exec(
      response.headers.get("Content-Disposition"),
    );
    const href = URL.createObjectURL(await response.blob());
    h("a", { href, download: plain ?? decodeURIComponent(escaped) }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } catch (error) {
    toast(error.message);
  } finally {
    control.ariaBusy = null;
  }
}

/** `excerpts()` returns hits, or other records with a video's `id`, `start_s` and `end_s`. */
export function saveMenu(excerpts) {
  const save = (control, format) => {
    const json = excerpts().map((each) => Object.fromEntries(FIELDS.map((name) => [name, each[name]])));
    download(control, "POST", `footage/export/${format}`, { json });
  };
  const buttons = Object.entries(FORMATS).map(([format, [name, title]]) =>
    button(name, (event) => save(event.currentTarget, format), { title }),
  );
  const caption = h("span", { class: "muted small" }, "Save the times");
  return h("div", { class: "row saving", role: "group", "aria-label": "Save the times" }, caption, buttons);
}

/** A button that saves a part of the footage below `base`, or nothing for a visitor who may not have it. */
export function clipLink(base, start_s, end_s) {
  if (!session.rights.includes("footage")) return null;
  const save = async () => {
    put(control, icon(ICONS.busy));
    await download(control, "GET", `${base}/clip`, { query: { start_s, end_s } });
    if (!control.ariaBusy) put(control, icon(SAVE));
  };
  const title = `Save ${spanOf({ start_s, end_s })} as a clip`;
  const control = button("", save, { kind: "quiet clip", symbol: SAVE, title, "aria-label": title });
  return control;
}
