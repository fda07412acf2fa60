// The places and routes that have been learned, and learning or forgetting one.

import { api } from "../../lib/api.js";
import { ICONS, button, confirmed, toast } from "../../lib/controls.js";
import { h, put } from "../../lib/dom.js";
import { PHOTO_TYPES, chooseFiles } from "../../lib/files.js";
import { count, fileName } from "../../lib/format.js";
import { session } from "../../lib/session.js";
import { errorState } from "../../lib/states.js";
import { pictureOf } from "./answer.js";

const MOST_SHOWN = 200;

export class Catalogue {
  places = [];
  name = h("input", { placeholder: "Name of a place", "aria-label": "Name of a place", required: true });
  status = h("span", { class: "muted small", role: "status" });
  cards = h("div", { class: "places" });

  constructor(onChange) {
    this.onChange = onChange;
    const choose = () =>
      this.name.reportValidity() &&
      chooseFiles({ accept: PHOTO_TYPES, multiple: true }, (files) => this.change(() => this.learn(files)));
    const form = session.canManage && [this.name, button("Learn from photos", choose, { symbol: ICONS.add })];
    const heading = h(
      "div",
      { class: "row" },
      h("h2", null, "Learned"),
      this.status,
      h("div", { class: "row end" }, form),
    );
    this.element = h("div", { class: "stack catalogue" }, heading, this.cards);
  }

  async refresh() {
    try {
      this.places = await api("GET", "places");
    } catch (error) {
      return put(
        this.cards,
        errorState(error, () => this.refresh()),
      );
    }
    // A route of many places is one card.
    const groups = [...Map.groupBy(this.places, (place) => place.route ?? place).values()];
    const rest = groups.length > MOST_SHOWN ? `; seenit places list shows them all` : "";
    this.status.textContent = count(this.places.length, "place") + rest;
    put(
      this.cards,
      groups.slice(0, MOST_SHOWN).map((places) => this.card(places)),
    );
    this.onChange();
  }

  card(places) {
    const [{ name, route, picture, pictures }] = places;
    const title = fileName(route) ?? name;
    const size = route ? `A route of ${count(places.length, "place")}` : count(pictures, "picture");
    const forget = async () => {
      if (await confirmed(`Forget ${title}?`, "Your own files are not touched.", "Forget"))
        this.change(() => api("POST", "places/removals", { json: { names: [route ?? name] } }));
    };
    return h(
      "article",
      { class: "card place" },
      pictureOf(picture),
      h("div", null, h("h3", { class: "clipped" }, title), h("p", { class: "muted small" }, size)),
      session.canManage &&
        button("", forget, { kind: "quiet", symbol: ICONS.trash, "aria-label": `Forget ${title}` }),
    );
  }

  async learn(files) {
    const place = this.name.value.trim();
    for (const [done, body] of files.entries()) {
      this.status.textContent = `Learning ${done + 1} of ${files.length}`;
      const { skipped } = await api("POST", "places/pictures", { body, query: { place } });
      if (skipped) toast(`${body.name}: ${skipped}`);
    }
    this.name.value = "";
  }

  async change(work) {
    await work().catch((error) => toast(error.message));
    await this.refresh();
    session.refresh().catch((error) => toast(error.message));
    if (this.places.length) api("GET", "places/tuning").catch((error) => toast(error.message)); // readies the index
  }
}
