// Where a photo, a group of photos or the camera is: the answer, its runners-up and the concept map.

import { api, latestOnly, pause } from "../lib/api.js";
import { closeCamera, frameSizeOf, openCamera } from "../scanner/camera.js";
import { ICONS, button } from "../lib/controls.js";
import { h, loadStyle, put } from "../lib/dom.js";
import { PHOTO_TYPES, acceptFiles, chooseFiles } from "../lib/files.js";
import { jpegOf, openPhoto } from "../lib/photo.js";
import { session } from "../lib/session.js";
import { Stage } from "../lib/stage.js";
import { busyState, errorState, invitation } from "../lib/states.js";
import { answerOf } from "./places/answer.js";
import { Catalogue } from "./places/catalogue.js";
import { ConceptMap } from "./places/concepts.js";
import { AnswerLog } from "./places/log.js";

await loadStyle(import.meta.url);

export const title = "Places";
export const symbol =
  "M12 21s-7-6.2-7-11.5a7 7 0 0 1 14 0C19 14.8 12 21 12 21zM12 7a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5";
export const mount = (root) => new PlacesView(root);

const FRAME_MS = 250;

class PlacesView {
  stream = null;
  stage = new Stage();
  map = new ConceptMap(this.stage);
  answers = h("div", { class: "stack", "aria-live": "polite" });
  log = new AnswerLog();
  top = h("div");
  catalogue = new Catalogue(() => this.invite());

  constructor(root) {
    const tools = h("div", { class: "row" }, this.buttons("New photo"), this.map.controls);
    const hint = h(
      "p",
      { class: "muted small" },
      "Regions of one colour share a concept. Point at one to see all of them.",
    );
    const picture = h("div", { class: "stack" }, this.stage.element, tools, hint);
    this.workspace = h("div", { class: "split" }, picture, this.answers);
    put(root, this.top, this.log.element, this.catalogue.element);
    acceptFiles(root, "Drop to locate", this.locate);
  }

  enter() {
    this.catalogue.refresh();
  }

  leave() {
    if (this.stream) put(this.top);
    this.stopCamera();
  }

  stopCamera() {
    closeCamera(this.stream);
    this.stream = null;
  }

  buttons(text) {
    const choose = () => chooseFiles({ accept: PHOTO_TYPES, multiple: true }, this.locate);
    const follow = () => (this.stream ? this.stopCamera() : this.follow());
    return [
      button(text, choose, { kind: "primary", symbol: ICONS.photo }),
      navigator.mediaDevices && button("Camera", follow, { symbol: ICONS.camera, title: "Start or stop" }),
    ];
  }

  invite() {
    const { places } = this.catalogue;
    if (places.length && this.workspace.isConnected) return;
    this.stopCamera();
    const ask =
      "Drop a photo of a room, a scene or a route. Several photos of one place give one surer answer.";
    const teach =
      "Find out which room or scene a photo shows, or how far along a route a camera is. " +
      (session.canManage
        ? "Name a place below and choose a few photos of it. For a route, run seenit places learn."
        : "The owner has not taught it any yet.");
    put(
      this.top,
      places.length
        ? invitation("Where am I?", ask, this.buttons("Choose photos"))
        : invitation("No places yet", teach),
    );
  }

  locate = latestOnly(
    async (signal, files) => {
      this.stopCamera();
      const { image, size } = await openPhoto(files[0], signal);
      signal.throwIfAborted();
      this.begin(image, size);
      const body = new FormData();
      for (const file of files) body.append("photos", file);
      const location = await api("POST", "places/locate-group", { body, query: { concepts: true }, signal });
      this.show(location, { photos: files.length });
      this.log.add({ ...location, query: files.map((file) => file.name).join(", ") });
    },
    (error) => this.fail(error),
  );

  /** Each answer's `trail` goes back with the next frame, so that the server can follow the camera. */
  follow = latestOnly(
    async (signal) => {
      const stream = await openCamera({ facingMode: "environment" });
      this.stopCamera();
      this.stream = stream;
      if (!this.top.checkVisibility()) return this.stopCamera(); // the visitor left while the browser asked
      const video = Object.assign(h("video", { playsinline: true }), { muted: true, srcObject: stream });
      await video.play();
      const [width, height] = frameSizeOf(video);
      const canvas = h("canvas", { width, height });
      this.begin(video, [width, height]);
      const started = performance.now();
      for (let trail = "", frame = 0; this.stream === stream; frame++) {
        const time_s = Math.round(performance.now() - started) / 1000;
        canvas.getContext("2d").drawImage(video, 0, 0, width, height);
        const request = { body: await jpegOf(canvas), query: { trail, concepts: true }, signal };
        const location = await api("POST", "places/locate", request);
        if (this.stream !== stream) break;
        this.show(location, { following: true });
        this.log.add({ ...location, query: "camera", frame, time_s });
        ({ trail } = location);
        await pause(FRAME_MS);
      }
    },
    (error) => this.fail(error),
  );

  begin(media, size) {
    this.stage.show(media, size);
    this.map.show({});
    put(this.answers, busyState("Looking"));
    put(this.top, this.workspace);
  }

  show(location, how) {
    this.map.show(location.concepts);
    put(this.answers, answerOf(location, how));
  }

  fail(error) {
    this.stopCamera();
    put(
      this.top,
      errorState(error, () => this.invite()),
    );
  }
}
