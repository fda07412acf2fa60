// Scrub a video, mark a thing in it or bring a photo of it, and see every appearance.

import { api, latestOnly, pause, thumbnailUrl } from "../lib/api.js";
import { BoxPicker } from "../lib/box.js";
import { ICONS, button, toast } from "../lib/controls.js";
import { h, loadStyle, put } from "../lib/dom.js";
import { PHOTO_TYPES, VIDEO_TYPES, acceptFiles, chooseFiles, isVideo } from "../lib/files.js";
import { clock, colourOf, nameOf, spanOf } from "../lib/format.js";
import { session } from "../lib/session.js";
import { busyState, emptyState, errorState, invitation } from "../lib/states.js";
import { Importer } from "./collection/importer.js";
import { appearanceList } from "./video/appearances.js";
import { findClip } from "./video/clip.js";
import { Outlines } from "./video/outlines.js";
import { Player } from "./video/player.js";
import { showReport } from "./video/report.js";

await loadStyle(import.meta.url);

export const title = "Video";
export const symbol = "M3 5h18v14H3zM10 9v6l5-3z";
export const mount = (root) => new VideoView(root);

const OUTLINE_WAIT_MS = 1500;
const FIRST_HITS = 200;
const MORE_HITS = 5; // times as many, at each request for more

class VideoView {
  hits = [];
  timeline = null;
  keyframes = [];
  searching = new AbortController();
  /** What a search for a clip, and the report, may do with this view. */
  host = {
    present: (hits, element) => this.present(hits, element),
    play: (hit) => this.play(hit),
    mark: (hits) => ((this.hits = hits), this.mark()),
    begin: () => this.begin(),
  };
  outlines = new Outlines(() => this.player.redraw());
  player = new Player(() => this.picker.set(null));
  picker = new BoxPicker(this.player.stage, (box) => box && this.searchFrame());
  chooser = h("select", { "aria-label": "Video", onchange: () => this.open(Number(this.chooser.value)) });
  importer = new Importer(() => ((this.timeline = null), this.load(new URLSearchParams())));
  answers = h("div", { class: "stack", "aria-live": "polite" }, this.advice());
  content = h("div");

  constructor(root) {
    const tools = [
      this.picker.button,
      button("Find this frame", () => this.searchFrame(), { symbol: ICONS.search }),
      button("Find a photo", () => this.choosePhoto(), { symbol: ICONS.photo }),
      button("Find a clip", () => this.chooseClip(), { symbol }),
      session.canManage && button("Where each item appears", () => showReport(this.host), { symbol: ICONS.grid }),
    ];
    const top = h("div", { class: "row reels" }, this.chooser, this.addButton());
    const left = h(
      "div",
      { class: "stack viewer" },
      top,
      this.player.element,
      h("div", { class: "row tools" }, tools),
    );
    this.workspace = h("div", { class: "split" }, left, this.answers);
    this.player.overlay = (time) => this.drawOutlines(time);
    this.player.stage.frame.addEventListener("pointerdown", () => this.player.pause());
    put(root, h("div", { class: "stack" }, this.importer.element, this.content));
    acceptFiles(root, "Drop a photo to find it, or videos to add them", (files) => this.take(files));
  }

  enter(query) {
    this.load(query);
  }

  leave() {
    this.player.pause();
  }

  load = latestOnly(
    async (signal, query) => {
      const videos = [];
      for (let after = 0; after != null;) {
        const page = await api("GET", "items", { query: { kind: "video", limit: 1000, after }, signal });
        videos.push(...page.items);
        after = page.next;
      }
      if (!videos.length) return put(this.content, this.noVideos());
      const wanted = Number(query.get("item") ?? this.timeline?.id);
      put(
        this.chooser,
        videos.map((video) => h("option", { value: video.id }, nameOf(video))),
      );
      const { id } = videos.find((video) => video.id === wanted) ?? videos.at(-1);
      await this.open(id, query.has("t") ? Number(query.get("t")) : undefined);
      if (!this.workspace.isConnected) put(this.content, this.workspace);
    },
    (error) =>
      put(
        this.content,
        errorState(error, () => this.load(new URLSearchParams())),
      ),
  );

  /** Show a video, at `time` if that is given, and with `until` play it up to there. */
  open = latestOnly(
    async (signal, id, time, until) => {
      if (id !== this.timeline?.id || (!this.timeline.complete && until === undefined))
        this.show(await api("GET", `items/${id}/timeline`, { signal }));
      this.chooser.value = id;
      if (time !== undefined) (this.player.pause(), this.player.seek(time));
      if (until === undefined) return;
      // A short appearance would otherwise be over before it had its outline.
      if (this.timeline.playable) await Promise.race([this.outlines.fetch(time), pause(OUTLINE_WAIT_MS)]);
      if (!signal.aborted && Math.abs(this.player.time - time) < 0.5 && this.workspace.offsetParent) this.player.play(until);
    },
    (error) => toast(error.message),
  );

  show(timeline) {
    const { id, size, playable, complete, indexed_s, damage } = (this.timeline = timeline);
    this.keyframes = timeline.shots.flatMap((shot) => shot.keyframes);
    const lack = session.rights.includes("footage")
      ? "The server does not have the file, so its keyframes are shown."
      : "The owner has not published the footage, so its keyframes are shown.";
    const notes = [!playable && lack, damage, !complete && `Only the first ${clock(indexed_s)} is indexed so far.`];
    this.outlines.reset([]);
    this.player.load({
      base: playable ? `items/${id}` : null,
      size,
      duration_s: timeline.duration_s ?? indexed_s,
      still: (time) => this.keyframeAt(time) && thumbnailUrl(id, this.keyframeAt(time).view),
      note: notes.filter(Boolean).join(" "),
    });
    this.player.seek(this.keyframes[0]?.time_s ?? 0);
    this.mark();
  }

  keyframeAt(time) {
    return this.keyframes.findLast((each) => each.start_s <= time) ?? this.keyframes[0];
  }

  /** Mark the cuts, and those of the hits that lie in this video. */
  mark() {
    if (!this.timeline) return;
    const hits = this.hits.filter((hit) => hit.id === this.timeline.id).sort((a, b) => a.start_s - b.start_s);
    const span = (hit) => ({
      ...hit,
      title: `${spanOf(hit)}: show its best moment`,
      onclick: () => (this.player.pause(), this.player.seek(hit.best_s ?? hit.start_s)),
    });
    this.player.mark(
      hits.map(span),
      this.timeline.shots.slice(1).map((shot) => shot.start_s),
    );
    this.outlines.reset(hits);
    this.player.redraw();
  }

  drawOutlines(time) {
    const found = this.player.video ? this.outlines.at(time) : this.outlines.onKeyframe(this.keyframeAt(time)?.view);
    this.player.stage.draw(found.map((outline) => ({ colour: colourOf(0), outline })));
  }

  play(hit) {
    this.player.reveal();
    this.open(hit.id, hit.start_s, hit.end_s);
  }

  /** Cancel the search that is running, and return the signal of the next. */
  begin() {
    const { element, progress } = this.importer;
    if (progress?.hidden) element.hidden = true; // a finished report would push the answers off a phone's screen
    this.searching.abort();
    return (this.searching = new AbortController()).signal;
  }

  searchFrame() {
    if (!this.timeline) return;
    this.player.pause();
    const { box } = this.picker;
    this.search(`items/${this.timeline.id}/search`, { time_s: this.player.time, box: box?.join() });
  }

  async search(path, query, body, top = FIRST_HITS) {
    const signal = this.begin();
    put(this.answers, busyState("Looking"));
    try {
      // The matched points tell the thing from what lies round it, when its outline is followed.
      const result = await api("POST", path, { query: { ...query, top, points: true }, body, signal });
      const hits = result.hits.filter((hit) => hit.start_s != null);
      const more = () => this.search(path, query, body, top * MORE_HITS);
      if (!hits.length && result.hits.length >= top) return more(); // photos of it have filled the list
      const options = { onMore: result.hits.length >= top && more, complete: result.complete };
      this.present(hits, hits.length ? appearanceList(hits, result.ms, this.host.play, options) : this.noMatch(result));
    } catch (error) {
      if (!signal.aborted) this.present([], errorState(error));
    }
  }

  present(hits, element) {
    this.hits = hits;
    this.mark();
    put(this.answers, element);
  }

  take(files) {
    const videos = files.filter(isVideo);
    if (videos.length && session.canManage) this.importer.offer(videos);
    else if (videos.length) findClip(videos[0], this.host);
    else this.search("search", {}, files[0]);
  }

  choosePhoto() {
    chooseFiles({ accept: PHOTO_TYPES }, ([file]) => this.search("search", {}, file));
  }

  chooseClip() {
    chooseFiles({ accept: VIDEO_TYPES }, ([file]) => findClip(file, this.host));
  }

  addButton(kind) {
    const choose = () =>
      chooseFiles({ accept: VIDEO_TYPES, multiple: true }, (files) => this.importer.offer(files));
    return session.canManage && button("Add videos", choose, { kind, symbol: ICONS.add });
  }

  advice() {
    const text =
      "Stop at a frame and drag a box round a poster, a sign or a building. Or drop a photo of it here.";
    return h("div", { class: "card" }, emptyState(ICONS.box, "When does it appear?", text));
  }

  noMatch({ complete }) {
    const text = complete
      ? "It was not found in any video. Try a sharper frame, or a box with more detail in it."
      : "It was not found so far, but not all footage could be searched: a video may be only partly indexed.";
    return h("div", { class: "card" }, emptyState(ICONS.search, "No appearance", text));
  }

  noVideos() {
    const text =
      "Add footage, and seenit finds every moment at which a poster, a sign or a building is in it.";
    return invitation("No videos yet", text, this.addButton("primary"));
  }
}
