// Search by a photo, by a region of it, or by many photos.

import { api, latestOnly } from "../lib/api.js";
import { BoxPicker } from "../lib/box.js";
import { ICONS, button, taskButton, toggle } from "../lib/controls.js";
import { h, loadStyle, put } from "../lib/dom.js";
import { PHOTO_TYPES, acceptFiles, chooseFiles, isLitter } from "../lib/files.js";
import { filterInput } from "../lib/filter.js";
import { count } from "../lib/format.js";
import { openPhoto } from "../lib/photo.js";
import { session } from "../lib/session.js";
import { Stage } from "../lib/stage.js";
import { busyState, errorState } from "../lib/states.js";
import { offerToAdd } from "./search/adding.js";
import { AnswerPanel } from "./search/answers.js";
import { PhotoBatch } from "./search/batch.js";
import { welcome } from "./search/welcome.js";

await loadStyle(import.meta.url);

const BUDGETS = [4096, 2048, 1024, 512, 256, 128]; // bytes

export const title = "Search";
export const symbol = ICONS.search;
export const mount = (root) => new SearchView(root);

class SearchView {
  photo = null; // the Blob on show
  onShow = null; // resolves once it is
  opened = false; // a photo or a batch is on show or on its way, which the welcome must not cover
  unlogged = false; // the photo has been sent before, or is made up, so sending it is not a scan
  stage = new Stage();
  picker = new BoxPicker(this.stage, () => this.search());
  points = toggle("Matched points", () => this.search(), { symbol: ICONS.points });
  similar = toggle("Look-alikes", () => this.search(), { symbol: ICONS.similar });
  budget = h(
    "select",
    {
      "aria-label": "Byte budget",
      title: "What a device on a poor link gets",
      onchange: () => this.search(),
    },
    h("option", { value: "" }, "Whole photo"),
    BUDGETS.map((bytes) => h("option", { value: bytes }, `Only ${count(bytes, "byte")}`)),
  );
  filter = filterInput("Only items with…", () => {
    this.search();
    this.batch.again(this.filter.query);
  });
  workspace = h("div", { class: "split searching" });
  batch = new PhotoBatch(
    (file) => this.open(file, true),
    () => this.enter(),
  );
  shown = h("div"); // what stands above the batch

  constructor(root) {
    put(root, this.shown, this.batch.element);
    const another = button("New photo", () => this.choose(), { kind: "primary", symbol: ICONS.photo });
    const tools = h(
      "div",
      { class: "row search-tools" },
      h("div", { class: "row tools" }, another, this.picker.button, this.points, this.similar),
      h("div", { class: "row limits" }, this.budget, this.filter),
    );
    const hint = h(
      "p",
      { class: "muted small mouse-only" },
      "Drag on the photo to search one region. Drop or paste another photo, or many, at any time.",
    );
    this.workspace.append(h("div", { class: "stack" }, this.stage.element, tools, hint));
    this.answers = new AnswerPanel(this.workspace, this.stage);
    acceptFiles(root, "Drop to search", (files) => this.take(files));
  }

  show(element) {
    if (element !== this.shown) this.shown.replaceWith(element);
    this.shown = element;
  }

  take(chosen) {
    const files = chosen.length > 1 ? chosen.filter((file) => !isLitter(file)) : chosen;
    if (!files.length) return;
    this.batch.start(files.length > 1 ? files : [], this.filter.query);
    if (files.length === 1) this.open(files[0]);
    else {
      Object.assign(this, { photo: null, opened: true });
      this.show(h("div"));
    }
  }

  /** The collection may have changed since the view was last shown. */
  enter() {
    this.opened = Boolean(this.photo) || !this.batch.element.hidden;
    if (this.photo) this.search();
    else if (!this.opened) this.greet();
  }

  greet = latestOnly(
    async (signal) => {
      const { items } = await api("GET", "items", { query: { limit: 5, newest_first: true }, signal });
      const choose = (attributes) => this.choose(attributes);
      if (!this.opened) this.show(welcome(items, choose, (photo) => this.open(photo, true)));
    },
    (error) => this.show(errorState(error, this.greet)),
  );

  choose(attributes) {
    chooseFiles({ accept: PHOTO_TYPES, multiple: !attributes?.capture, ...attributes }, (files) =>
      this.take(files),
    );
  }

  open = latestOnly(
    async (signal, file, unlogged = false) => {
      Object.assign(this, { photo: file, opened: true, unlogged });
      this.show(busyState("Opening the photo"));
      this.answers.showState(busyState("Looking", "A large photo takes a moment to send."));
      this.picker.set(null);
      this.similar.pressed = false;
      this.onShow = openPhoto(file, signal).then(({ image, size }) => {
        signal.throwIfAborted();
        this.stage.show(image, size);
        this.show(this.workspace);
        scrollTo(0, 0);
      });
      this.search(); // meanwhile
      await this.onShow;
    },
    (error) => {
      this.photo = null;
      this.show(errorState(error, () => this.choose()));
    },
  );

  search = latestOnly(
    async (signal) => {
      const { photo, unlogged } = this;
      if (!photo) return;
      this.stage.busy = this.unlogged = true;
      const [points, similar, box] = [this.points.pressed, this.similar.pressed, this.picker.box];
      this.budget.disabled = similar; // look-alikes need the photo itself
      const budget = (!similar && this.budget.value) || null;
      const query = { box: box?.join(), points, similar, budget, unlogged, ...this.filter.query };
      const result = await api("POST", "search", { body: photo, query, signal });
      await this.onShow;
      signal.throwIfAborted();
      if (photo !== this.photo) return;
      const asked = { box, points, similar, budget, filtered: Boolean(this.filter.value), bytes: photo.size };
      this.answers.show(result, asked, this.nextSteps(result, asked));
    },
    (error) => this.answers.showState(errorState(error, () => this.search())),
  );

  /** The buttons for a photo that matched nothing. Only one that the whole collection lacks is worth adding. */
  nextSteps({ complete }, { box, similar, budget, filtered }) {
    const isNew = complete && !filtered && !budget && !similar;
    return [
      filtered && button("Clear the filter", () => this.filter.clear(), { kind: "primary" }),
      !similar && button("Show look-alikes", () => this.similar.click(), { symbol: ICONS.similar }),
      isNew &&
        session.canManage &&
        taskButton("Add this photo", () => offerToAdd(this.photo, box), { symbol: ICONS.add }),
    ];
  }
}
