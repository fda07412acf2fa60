// Scrub a video, mark a thing in it or bring a photo of it, and see every appearance.

import { api, latestOnly } from "../lib/api.js";
import { BoxPicker } from "../lib/box.js";
import { ICONS, button } from "../lib/controls.js";
import { h, loadStyle, put } from "../lib/dom.js";
import { PHOTO_TYPES, VIDEO_TYPES, acceptFiles, chooseFiles, isVideo } from "../lib/files.js";
import { nameOf } from "../lib/format.js";
import { session } from "../lib/session.js";
import { busyState, emptyState, errorState, invitation } from "../lib/states.js";
import { Importer } from "./collection/importer.js";
import { appearanceList } from "./video/appearances.js";
import { Player } from "./video/player.js";

await loadStyle(import.meta.url);

export const title = "Video";
export const symbol = "M3 5h18v14H3zM10 9v6l5-3z";
export const mount = (root) => new VideoView(root);

const MOST_HITS = 200;

class VideoView {
  hits = [];
  player = new Player(() => this.picker.set(null));
  picker = new BoxPicker(this.player.stage, (box) => box && this.searchFrame());
  chooser = h("select", { "aria-label": "Video", onchange: () => this.open(Number(this.chooser.value)) });
  importer = new Importer(() => this.load(new URLSearchParams()));
  answers = h("div", { class: "stack", "aria-live": "polite" }, this.advice());
  content = h("div");

  constructor(root) {
    const tools = [
      this.picker.button,
      button("Find this frame", () => this.searchFrame(), { symbol: ICONS.search }),
      button("Find a photo", () => this.choosePhoto(), { symbol: ICONS.photo }),
    ];
    const top = h("div", { class: "row reels" }, this.chooser, this.addButton());
    const left = h(
      "div",
      { class: "stack" },
      top,
      this.player.element,
      h("div", { class: "row tools" }, tools),
    );
    this.workspace = h("div", { class: "split" }, left, this.answers);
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
      const wanted = Number(query.get("item") ?? this.player.timeline?.id);
      put(
        this.chooser,
        videos.map((video) => h("option", { value: video.id }, nameOf(video))),
      );
      put(this.content, this.workspace);
      const { id } = videos.find((video) => video.id === wanted) ?? videos.at(-1);
      this.open(id, query.has("t") ? Number(query.get("t")) : undefined);
    },
    (error) =>
      put(
        this.content,
        errorState(error, () => this.load(new URLSearchParams())),
      ),
  );

  /** Show a video, at `time` if that is given. */
  open = latestOnly(
    async (signal, id, time, play = false) => {
      if (id !== this.player.timeline?.id || !this.player.timeline.complete) {
        this.player.load(await api("GET", `items/${id}/timeline`, { signal }));
        this.player.mark(this.hits);
      }
      this.chooser.value = id;
      if (time !== undefined) this.player.seek(time);
      if (play) this.player.play();
    },
    (error) => put(this.answers, errorState(error)),
  );

  searchFrame() {
    this.player.pause();
    const query = { time_s: this.player.time, box: this.picker.box?.join() };
    this.search(`items/${this.player.timeline.id}/search`, query);
  }

  search = latestOnly(
    async (signal, path, query, body) => {
      put(this.answers, busyState("Looking"));
      const result = await api("POST", path, { query: { ...query, top: MOST_HITS }, body, signal });
      const hits = result.hits.filter((hit) => hit.start_s != null);
      const play = (hit) => this.open(hit.id, hit.start_s, true);
      this.present(hits, hits.length ? appearanceList(hits, result.ms, play) : this.noMatch());
    },
    (error) => this.present([], errorState(error)),
  );

  present(hits, element) {
    this.hits = hits;
    this.player.mark(hits);
    put(this.answers, element);
  }

  take(files) {
    const videos = files.filter(isVideo);
    if (videos.length && session.canManage) this.importer.offer(videos);
    else this.search("search", {}, files[0]);
  }

  choosePhoto() {
    chooseFiles({ accept: PHOTO_TYPES }, ([file]) => this.search("search", {}, file));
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

  noMatch() {
    const text = "It was not found in any video. Try a sharper frame, or a box with more detail in it.";
    return h("div", { class: "card" }, emptyState(ICONS.search, "No appearance", text));
  }

  noVideos() {
    const text =
      "Add footage, and seenit finds every moment at which a poster, a sign or a building is in it.";
    return invitation("No videos yet", text, this.addButton("primary"));
  }
}
