// Search by a photo, or by a region of it.

import { api, latestOnly, thumbnailUrl } from "../lib/api.js";
import { BoxPicker } from "../lib/box.js";
import { ICONS, button, toast, toggle } from "../lib/controls.js";
import { h, loadStyle, put } from "../lib/dom.js";
import { PHOTO_TYPES, acceptFiles, chooseFiles } from "../lib/files.js";
import { filterInput } from "../lib/filter.js";
import { colourOf, count, nameOf } from "../lib/format.js";
import {
  RELATED_COLOUR,
  distinct,
  hitCard,
  markOf,
  marksOfRelated,
  relatedHeading,
  verdictHeading,
} from "../lib/hits.js";
import { MatchLines } from "../lib/lines.js";
import { openPhoto } from "../lib/photo.js";
import { samplePhoto } from "../lib/sample.js";
import { session } from "../lib/session.js";
import { Stage } from "../lib/stage.js";
import { busyState, emptyState, errorState, invitation } from "../lib/states.js";

await loadStyle(import.meta.url);

const BUDGETS = [4096, 2048, 1024, 512, 256, 128]; // bytes
const MOST_RELATED = 3;

export const title = "Search";
export const symbol = ICONS.search;
export const mount = (root) => new SearchView(root);

class SearchView {
  photo = null; // the Blob on show
  onShow = null; // resolves once it is
  opened = false; // a photo is on show or on its way, which the welcome must not cover
  hits = [];
  related = false; // the hits on show are no matches, only like the photo
  cards = [];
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
  filter = filterInput("Filter: key=value", () => this.search());
  answers = h("div", { class: "stack answers", "aria-live": "polite" });

  constructor(root) {
    this.root = root;
    const another = button("New photo", () => this.choose(), { kind: "primary", symbol: ICONS.photo });
    const tools = h(
      "div",
      { class: "row toolbar" },
      h("div", { class: "row tools" }, another, this.picker.button, this.points, this.similar),
      h("div", { class: "row tools limits" }, this.budget, this.filter),
    );
    const hint = h(
      "p",
      { class: "muted small mouse-only" },
      "Drag on the photo to search one region. Drop or paste another photo at any time.",
    );
    this.workspace = h(
      "div",
      { class: "split searching" },
      h("div", { class: "stack" }, this.stage.element, tools, hint),
      this.answers,
    );
    this.lines = new MatchLines(this.workspace);
    acceptFiles(root, "Drop to search", ([file]) => this.open(file));
  }

  /** The collection may have changed since the view was last shown. */
  enter() {
    this.opened = Boolean(this.photo);
    if (this.photo) this.search();
    else this.greet();
  }

  greet = latestOnly(
    async (signal) => {
      const { items } = await api("GET", "items", { query: { limit: 5, newest_first: true }, signal });
      if (!this.opened) put(this.root, items.length ? this.welcome(items) : this.nothingToFind());
    },
    (error) => put(this.root, errorState(error, this.greet)),
  );

  welcome(items) {
    const prints = items.map((item) =>
      h("img", { src: thumbnailUrl(item.id, item.view), alt: "", title: nameOf(item) }),
    );
    const element = invitation(
      "Have I seen it?",
      "Drop, paste or choose a photo, and seenit outlines everything in it that is in this collection.",
      button("Take a photo", () => this.choose({ capture: "environment" }), {
        kind: "primary touch-only",
        symbol: ICONS.camera,
      }),
      button("Choose a photo", () => this.choose(), { kind: "primary", symbol: ICONS.photo }),
      button("Try a made-up one", () => samplePhoto().then(this.open, (error) => toast(error.message)), {
        symbol: ICONS.shuffle,
      }),
    );
    element.prepend(h("div", { class: "prints" }, prints));
    return element;
  }

  nothingToFind() {
    const add = h("a", { class: "button primary", href: "#/collection" }, "Add pictures");
    return invitation(
      "Nothing to find yet",
      "Add the pictures that seenit should recognise: covers, posters, paintings, buildings.",
      add,
    );
  }

  choose(attributes) {
    chooseFiles({ accept: PHOTO_TYPES, ...attributes }, ([file]) => this.open(file));
  }

  open = latestOnly(
    async (signal, file) => {
      Object.assign(this, { photo: file, opened: true });
      put(this.root, busyState("Opening the photo"));
      put(this.answers, busyState("Looking", "A large photo takes a moment to send."));
      this.picker.set(null);
      this.lines.join(null);
      this.onShow = openPhoto(file, signal).then(({ image, size }) => {
        signal.throwIfAborted();
        this.stage.show(image, size);
        put(this.root, this.workspace);
      });
      this.search(); // meanwhile
      await this.onShow;
    },
    (error) => {
      this.photo = null;
      put(
        this.root,
        errorState(error, () => this.choose()),
      );
    },
  );

  search = latestOnly(
    async (signal) => {
      const { photo, points, similar } = this;
      if (!photo) return;
      this.stage.busy = true;
      this.budget.disabled = similar.pressed; // look-alikes need the photo itself
      const query = {
        box: this.picker.box?.join(),
        points: points.pressed,
        similar: similar.pressed,
        budget: this.bytes,
        where: this.filter.query.where,
      };
      const result = await api("POST", "search", { body: photo, query, signal });
      await this.onShow;
      signal.throwIfAborted();
      if (photo === this.photo) this.show(result);
    },
    (error) =>
      this.present(
        [],
        errorState(error, () => this.search()),
      ),
  );

  show(answer) {
    const result = { ...answer, hits: distinct(answer.hits) };
    if (result.hits.length)
      this.present(result.hits, this.similar.pressed ? h("h2", null, "Look-alikes") : verdictHeading(result));
    else if (result.related.length) {
      const related = result.related.slice(0, MOST_RELATED);
      const filtered = this.filter.query.where.length > 0;
      this.present(related, relatedHeading({ ...result, related }, { filtered }), { related: true });
      this.answers.append(h("div", { class: "row" }, this.nextSteps()));
    } else return this.present([], this.noMatch());
    if (this.bytes) {
      const sizes = [result.sent_bytes, this.photo.size].map((bytes) => count(bytes, "byte"));
      const text = `From a packet of ${sizes[0]}. The photo has ${sizes[1]}.`;
      this.answers.firstChild.after(h("p", { class: "muted small" }, text));
    }
  }

  /** The byte budget in force, or null. */
  get bytes() {
    return (!this.budget.disabled && this.budget.value) || null;
  }

  colourOf(index) {
    return this.related ? RELATED_COLOUR : colourOf(index);
  }

  present(hits, heading, { related = false } = {}) {
    Object.assign(this, { hits, related });
    const boxed = Boolean(this.picker.box);
    this.cards = hits.map((hit, index) => hitCard(hit, this.colourOf(index), { boxed, related }));
    this.cards.forEach((card, index) => {
      for (const type of ["pointerenter", "focusin"])
        card.addEventListener(type, () => this.highlight(index));
    });
    this.stage.busy = false;
    this.answers.classList.toggle("with-points", this.points.pressed);
    put(this.answers, heading, this.cards);
    this.highlight(0);
  }

  highlight(chosen) {
    const { hits, cards, stage } = this;
    const marks = hits.map((hit, index) => ({
      ...markOf(hit, index),
      chosen: hits.length > 1 && index === chosen,
    }));
    stage.draw(this.related ? marksOfRelated(hits[chosen]) : marks, { veil: !this.picker.box });
    cards.forEach((card, index) =>
      card.classList.toggle("chosen", marks[index].chosen && Boolean(marks[index].outline)),
    );
    this.lines.join(
      hits[chosen] && {
        points: hits[chosen].points,
        from: stage,
        to: cards[chosen].stage,
        colour: this.colourOf(chosen),
      },
    );
  }

  noMatch() {
    const advice = [
      this.filter.query.where.length > 0 &&
        "Nothing that passes the filter is in this photo. Clear the filter to search all items.",
      this.bytes && "So few bytes show nothing that is in the collection. Try a larger budget.",
      this.picker.box && "Nothing in this region is in the collection. Widen the region, or clear it.",
      "Nothing here is in the collection. If the object is small, mark its region or take a closer, sharper photo.",
    ].find(Boolean);
    return h("div", { class: "card" }, emptyState(ICONS.search, "No match", advice, ...this.nextSteps()));
  }

  /** The buttons for a photo that matched nothing. */
  nextSteps() {
    const lookAlikes =
      !this.similar.pressed &&
      button("Show look-alikes", () => this.similar.click(), { symbol: ICONS.similar });
    const add =
      session.canManage &&
      !this.picker.box &&
      button("Add this photo", () => this.addPhoto(), { symbol: ICONS.add });
    return [lookAlikes, add];
  }

  async addPhoto() {
    const body = new FormData();
    body.append("photo", this.photo);
    try {
      const { id } = await api("POST", "items", { body });
      await session.refresh();
      location.hash = `#/collection?item=${id}`;
    } catch (error) {
      toast(error.message);
    }
  }
}
