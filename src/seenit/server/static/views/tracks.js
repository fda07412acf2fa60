// Search by motion: sketch paths over the stored tracks, and replay what moved that way.

import { api, latestOnly } from "../lib/api.js";
import { ICONS, button, confirmed, toast, toggle } from "../lib/controls.js";
import { h, loadStyle, put } from "../lib/dom.js";
import { acceptFiles, chooseFiles } from "../lib/files.js";
import { colourOf, count, fileName, milliseconds } from "../lib/format.js";
import { session } from "../lib/session.js";
import { busyState, emptyState, errorState, invitation } from "../lib/states.js";
import { TRACK_TYPES, addFiles, formOf } from "./tracks/adding.js";
import { Footage } from "./tracks/footage.js";
import { Plot } from "./tracks/plot.js";
import { Replay, spanText } from "./tracks/replay.js";
import { saveHits } from "./tracks/saving.js";

await loadStyle(import.meta.url);

export const title = "Motion";
export const symbol = "M4 17a2 2 0 1 0 0 4 2 2 0 0 0 0-4M6 18c9-2 1-11 14-12M17 3l3 3-3 3";
export const mount = (root) => new TracksView(root);

const BACKDROP_POINTS = 20_000;
const MOST_ON_A_MAP = 30; // recordings on the globe are shown together
const FIRST_HITS = 30;
const NEAREST = 5;
const MOST_HITS = 10_000; // that the server gives

const nextTop = (top) => Math.min(4 * top, MOST_HITS);
const hasMore = (hits, top) => hits.length === top && top < MOST_HITS;
const distanceText = (distance) => Number(distance.toPrecision(3)).toLocaleString("en", { maximumFractionDigits: 4 });

const readTracks = (selection, max_points, signal) =>
  api("POST", "tracks/samples", { json: { selection, max_points }, signal });

class TracksView {
  recordings = [];
  paths = []; // the sketch
  files = null; // or else the query's files
  like = null; // or else an object in the footage: its selection and path
  plot = new Plot(
    (points) => this.ask([...this.paths, points]),
    (point) => {
      const object = this.footage.video && this.footage.objectAt(point);
      return object && (() => this.footage.choose(object));
    },
  );
  footage = new Footage(this.plot, (like) => this.ask([], null, like));
  screen = h("div", { class: "stack" }, this.plot.element);
  replay = new Replay(this.plot);
  which = h("select", { "aria-label": "Recording", onchange: () => this.pick(Number(this.which.value)) });
  camera = h("select", { "aria-label": "Camera", onchange: () => this.ask(this.paths, this.files) });
  anywhere = toggle("Anywhere", () => this.search(), { title: "The motion may happen at any position" });
  eitherWay = toggle("Either way", () => this.search(), { title: "The motion may run backwards" });
  everywhere = toggle("All recordings", () => this.search());
  undo = button("Undo", () => this.ask(this.paths.slice(0, -1)));
  clear = button("Clear", () => this.ask([]));
  top = FIRST_HITS;
  unverified = false; // the nearest are listed though they do not match
  answers = h("div", { class: "stack", "aria-live": "polite" });

  constructor(root) {
    this.root = root;
    const byFile = button("Search by file", () => this.choose((files) => this.ask([], files)), {
      kind: "end",
    });
    const manage = session.canManage && [
      button("Add tracks", () => this.choose(this.add), { kind: "end", symbol: ICONS.add }),
      button("", () => this.remove(), {
        kind: "quiet",
        symbol: ICONS.trash,
        "aria-label": "Remove this recording",
      }),
    ];
    this.workspace = h(
      "div",
      { class: "split motion" },
      h(
        "div",
        { class: "stack" },
        h("div", { class: "row" }, this.which, this.camera, manage),
        this.screen,
        this.replay.element,
        h(
          "div",
          { class: "row tools" },
          this.undo,
          this.clear,
          this.anywhere,
          this.eitherWay,
          this.everywhere,
          byFile,
        ),
      ),
      this.answers,
    );
    if (session.canManage) acceptFiles(root, "Drop to add tracks", this.add);
  }

  get recording() {
    return this.recordings.find(({ id }) => id === Number(this.which.value));
  }

  enter() {
    this.load(this.recording?.id);
  }

  leave() {
    this.stop();
  }

  stop() {
    this.replay.stop();
    this.footage.stop();
  }

  choose = (onFiles) => chooseFiles({ accept: TRACK_TYPES, multiple: true }, onFiles);

  add = (files) => addFiles(files, ({ id }) => this.load(id));

  async remove() {
    const { id, name, videos } = this.recording;
    const loss = `Its tracks will no longer be found${videos.length ? ", and uploaded footage is deleted" : ""}.`;
    if (!(await confirmed(`Remove ${name}?`, loss, "Remove"))) return;
    await api("POST", "tracks/removals", { json: { recording: id } }).catch((error) => toast(error.message));
    this.load();
  }

  load = latestOnly(
    async (signal, wanted) => {
      const [before, camera] = [this.recording?.id, this.camera.value];
      this.recordings = await api("GET", "tracks", { signal });
      session.refresh().catch(() => {}); // the count in the masthead
      if (!this.recordings.length) return put(this.root, this.welcome());
      put(
        this.which,
        this.recordings.map(({ id, name }) => h("option", { value: id }, name)),
      );
      this.everywhere.hidden = this.recordings.length < 2;
      put(this.root, this.workspace);
      const { id } = this.recordings.find((each) => each.id === wanted) ?? this.recordings[0];
      if (id !== before) return this.pick(id);
      this.select(id, camera);
      this.search(this.top, this.unverified);
    },
    (error) =>
      put(
        this.root,
        errorState(error, () => this.load()),
      ),
  );

  welcome() {
    return invitation(
      "When did things move like this?",
      "Add a video from a fixed camera, a tracker's output (CSV with id, time, x and y, MOTChallenge or CVML) or GPX files. Then sketch a path, and see who took it and when.",
      session.canManage
        ? button("Add tracks", () => this.choose(this.add), { kind: "primary", symbol: ICONS.add })
        : "This collection has none yet.",
    );
  }

  pick(id) {
    this.select(id);
    this.everywhere.pressed = this.recording.space.geographic;
    this.ask([]);
  }

  select(id, camera) {
    this.which.value = id;
    const { cameras } = this.recording;
    put(
      this.camera,
      cameras.map((name) => h("option", { value: name, selected: name === camera }, `Camera ${name}`)),
    );
    this.camera.hidden = cameras.length < 2;
  }

  /** Draw the tracks of the chosen recording and camera, unless they are there already. */
  async showBackdrop(signal) {
    const { recording } = this;
    const { geographic } = recording.space;
    const neighbours = geographic ? this.recordings.filter((each) => each.space.geographic) : [];
    const shown = neighbours.length > 1 && neighbours.length <= MOST_ON_A_MAP ? neighbours : [recording];
    const cameras = shown.length > 1 ? [] : [this.camera.value];
    const key = JSON.stringify([shown, cameras]);
    if (key !== this.shownKey) {
      const share = Math.ceil(BACKDROP_POINTS / shown.length);
      const tracks = await Promise.all(
        shown.map(({ id }) => readTracks({ recording: id, cameras }, share, signal)),
      );
      this.shownKey = null;
      await this.showFootage(tracks.flat(), signal);
      signal.throwIfAborted();
      this.plot.show(tracks.flat(), geographic, this.footage.video?.size);
      this.shownKey = key;
    }
    this.plot.showSketches(this.like ? [this.like.path] : this.paths);
  }

  /** Lay the plot on the camera's video, if it has one, at a moment when something is well in view. */
  async showFootage(tracks, signal) {
    const video = this.recording.videos.find(({ camera }) => camera === this.camera.value);
    const samples = tracks[0]?.samples ?? [[0]];
    let trouble = null;
    this.footage.close();
    try {
      if (video) await this.footage.open(this.recording, video, samples[samples.length >> 1][0], signal);
    } catch (error) {
      signal.throwIfAborted();
      this.footage.close();
      trouble = h("p", { class: "muted small" }, error.message);
    }
    put(this.screen, this.footage.video ? this.footage.element : [this.plot.element, trouble]);
  }

  ask(paths, files = null, like = null) {
    Object.assign(this, { paths, files, like });
    this.undo.disabled = !paths.length;
    this.clear.disabled = !paths.length && !files && !like;
    this.search();
  }

  /** Searches and replays cancel one another, so that the plot always shows the latest. */
  perform = latestOnly(
    (signal, task) => task(signal),
    (error) =>
      put(
        this.answers,
        errorState(error, () => this.search()),
      ),
  );

  search(top = FIRST_HITS, unverified = false) {
    const chosen = top > this.top ? this.top : 0; // "Show more" goes on with the first new hit
    Object.assign(this, { top, unverified });
    this.stop();
    this.perform(async (signal) => {
      await this.showBackdrop(signal);
      if (this.clear.disabled) return this.explain("Sketch a path", this.advice());
      if (!chosen) put(this.answers, busyState("Looking"));
      const result = await this.send(top, signal);
      // A hand seldom traces a real path closely, and footage lets the eye judge the nearest.
      if (!result.hits.length && this.footage.video && !unverified) return this.search(NEAREST, true);
      if (!result.hits.length) return this.explainNone(result);
      this.list(result);
      const index = Math.min(chosen, result.hits.length - 1);
      await this.play(result.hits[index], index, signal);
    });
  }

  explainNone({ nearest, max_distance }) {
    if (nearest === null) return this.explain("Nothing moved like this", this.advice());
    const advice = `The nearest is ${distanceText(nearest)} away, and a match would be within ${distanceText(max_distance)}.`;
    const anyway = button("Show the nearest", () => this.search(FIRST_HITS, true));
    this.explain("Nothing moved like this", advice, anyway);
  }

  list({ hits, verdict, confidence, ms }) {
    const { top, unverified } = this;
    const matches = hits.filter((hit) => hit.verified);
    const heading =
      verdict === "none" ? "No match" : `${hasMore(matches, top) ? "First " : ""}${count(matches.length, "hit")}`;
    const sure = verdict === "none" ? "The nearest" : `Best ${Math.min(Math.round(100 * confidence), 99)}% sure`;
    const save = button("Save the hits", () => this.save(hits).catch((error) => toast(error.message)), {
      kind: "end",
    });
    const more = hasMore(hits, top)
      ? button("Show more", () => this.search(nextTop(top), unverified))
      : !unverified && button("Show the next nearest", () => this.search(top, true), { kind: "quiet" });
    const like = this.like && verdict !== "none" && `Went the way of ${this.like.selection.objects[0]}`;
    const about = h("span", { class: "muted small" }, `${like || sure} · ${milliseconds(ms)}`);
    this.cards = hits.map((hit, index) => this.card(hit, index));
    put(
      this.answers,
      h("div", { class: "row" }, h("div", null, h("h2", null, heading), about), save),
      h("div", { class: "stack moments" }, this.cards),
      more,
    );
  }

  /** Save what is listed, and every further match. */
  async save(hits) {
    for (let { top } = this; hasMore(hits, top) && hits.at(-1).verified;)
      ({ hits } = await this.send((top = nextTop(top))));
    saveHits(hits);
  }

  send(top, signal) {
    const { id, space } = this.recording;
    const options = {
      top,
      unverified: this.unverified,
      ignore_position: this.anywhere.pressed,
      ignore_direction: this.eitherWay.pressed,
      recordings: this.everywhere.pressed ? [] : [id],
    };
    if (this.like) {
      const { selection, max_distance } = this.like;
      const json = { selection, options: { ...options, ignore_speed: true, max_distance } };
      return api("POST", "tracks/search", { json, signal });
    }
    if (this.files) {
      const body = formOf(this.files, {});
      body.append("options", JSON.stringify(options));
      return api("POST", "tracks/search/files", { body, signal });
    }
    const tracks = this.paths.map((points, index) => ({
      object: String(index + 1),
      camera: this.camera.value,
      samples: points.map((point, order) => [order, ...point]),
    }));
    return api("POST", "tracks/search", {
      json: { tracks, space: { ...space, timed: false }, options },
      signal,
    });
  }

  advice() {
    if (this.footage.video)
      return (
        "Draw on the picture, along the ground and in the direction of travel. " +
        "Or click a person or a vehicle, to find others that went the same way."
      );
    return this.recording.independent
      ? "Draw one path on the tracks, in the direction of travel. Each track here is a journey of its own."
      : "Draw on the tracks, in the direction of travel. Draw several paths to find objects that moved at the same time.";
  }

  explain(heading, advice, action) {
    put(this.answers, h("div", { class: "card" }, emptyState(symbol, heading, advice, action)));
  }

  card(hit, index) {
    const onclick = () => {
      if (this.footage.video) this.footage.player.reveal();
      this.perform((signal) => this.play(hit, index, signal));
    };
    const objects = Object.values(hit.objects).map((name, number) =>
      h("span", { class: "object", style: { "--colour": colourOf(number) } }, name),
    );
    const cameras = Object.values(hit.cameras).filter(Boolean);
    const where = [fileName(hit.source), cameras.length && `camera ${cameras.join(", ")}`].filter(Boolean);
    const away = `${hit.verified ? "" : "No match · "}${distanceText(hit.distance)} away`;
    return h(
      "button",
      { type: "button", class: "card moment", onclick },
      h("span", { class: "row" }, objects, h("b", null, spanText(hit))),
      h("span", { class: "muted small clipped" }, `${away} · ${where.join(", ")}`),
    );
  }

  async play(hit, index, signal) {
    this.cards.forEach((card, other) => card.setAttribute("aria-pressed", other === index));
    if (!this.recordings.some(({ id }) => id === hit.recording)) return this.load(hit.recording); // added elsewhere
    const cameras = Object.values(hit.cameras);
    const camera = cameras.includes(this.camera.value) ? this.camera.value : cameras[0];
    this.stop();
    this.select(hit.recording, camera);
    const pairs = hit.pairs.filter((pair) => pair.camera === camera);
    const margin = 2 + (hit.end_s - hit.start_s) / 4; // the samples just outside give the ends
    const around = {
      recording: hit.recording,
      cameras: [camera],
      start_s: hit.start_s - margin,
      end_s: hit.end_s + margin,
    };
    const [matched, others] = await Promise.all([
      readTracks({ ...around, objects: pairs.map((pair) => pair.object) }, BACKDROP_POINTS, signal),
      this.recording.independent ? [] : readTracks(around, BACKDROP_POINTS, signal),
      this.showBackdrop(signal),
    ]);
    for (const track of matched) track.colour = colourOf(Object.values(hit.objects).indexOf(track.object));
    if (this.footage.video) this.footage.start(hit, matched);
    else this.replay.start(hit, matched, others);
  }
}
