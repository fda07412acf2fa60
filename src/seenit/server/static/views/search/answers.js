// The answer to a photo: its verdict, a card for each hit, and their marks on the photo.

import { differencesOfHit } from "../../lib/differences.js";
import { h, put } from "../../lib/dom.js";
import { colourOf, count } from "../../lib/format.js";
import {
  RELATED_COLOUR,
  distinct,
  hitCard,
  markOf,
  marksOfRelated,
  relatedHeading,
  verdictHeading,
} from "../../lib/hits.js";
import { MatchLines } from "../../lib/lines.js";

const MOST_RELATED = 3;

export class AnswerPanel {
  element = h("div", { class: "stack answers", "aria-live": "polite" });
  #hits = [];
  #cards = [];
  #related = false; // the hits on show are no matches, only like the photo
  #boxed = false;

  /** It puts itself in `workspace`, beside the photo's `stage`. */
  constructor(workspace, stage) {
    workspace.append(this.element);
    Object.assign(this, { stage, lines: new MatchLines(workspace) });
  }

  /** Show a busy or an error state in place of an answer. */
  showState(state) {
    this.#present([], state);
  }

  /** `asked` is `{box, points, similar, budget, filtered, bytes}`. `steps` are offered if nothing matched. */
  show(answer, asked, steps) {
    const related = answer.related.slice(0, MOST_RELATED);
    const result = { ...answer, hits: distinct(answer.hits), related, technical: asked.points };
    const sizes = [result.sent_bytes, asked.bytes].map((bytes) => count(bytes, "byte"));
    const packet =
      asked.budget &&
      h("p", { class: "muted small" }, `From a packet of ${sizes[0]}. The photo has ${sizes[1]}.`);
    if (result.hits.length)
      this.#present(
        result.hits,
        [asked.similar ? h("h2", null, "Look-alikes") : verdictHeading(result), packet],
        asked,
      );
    else if (related.length) {
      this.#present(related, [relatedHeading(result, asked), packet], { ...asked, related: true });
      this.element.append(h("div", { class: "row" }, steps));
    } else this.#present([], noMatch({ ...asked, complete: result.complete }, steps));
  }

  #colourOf(index) {
    return this.#related ? RELATED_COLOUR : colourOf(index);
  }

  #present(hits, heading, { related = false, box = null, points = false } = {}) {
    [this.#hits, this.#related, this.#boxed] = [hits, related, Boolean(box)];
    this.#cards = hits.map((hit, index) => {
      const differs = related || points || hit.differences.length > 0;
      const actions =
        differs && differencesOfHit(hit, () => ({ image: this.stage.media, size: this.stage.size }));
      const options = { boxed: this.#boxed, related, technical: points, actions };
      const card = hitCard(hit, this.#colourOf(index), options);
      for (const type of ["pointerenter", "focusin"])
        card.addEventListener(type, () => this.#highlight(index));
      return card;
    });
    this.stage.busy = false;
    this.element.classList.toggle("with-points", points);
    put(this.element, heading, this.#cards);
    this.#highlight(0);
  }

  #highlight(chosen) {
    const [hits, cards, { stage }] = [this.#hits, this.#cards, this];
    const marks = hits.map((hit, index) => ({
      ...markOf(hit, index),
      chosen: hits.length > 1 && index === chosen,
    }));
    stage.draw(this.#related ? marksOfRelated(hits[chosen]) : marks, { veil: !this.#boxed });
    cards.forEach((card, index) =>
      card.classList.toggle("chosen", marks[index].chosen && Boolean(marks[index].outline)),
    );
    this.lines.join(
      hits[chosen] && {
        points: hits[chosen].points,
        from: stage,
        to: cards[chosen].stage,
        colour: this.#colourOf(chosen),
      },
    );
  }
}

function noMatch({ filtered, budget, box, complete }, steps) {
  const advice = [
    !complete && "Part of the collection could not be searched, so it may be there. Try again later.",
    filtered && "Nothing that passes the filter is in this photo.",
    budget && "So few bytes show nothing that is in the collection. Try a larger budget.",
    box && "Nothing in this region is in the collection. Widen the region, or clear it.",
    "Nothing here is in the collection. If the object is small, mark its region or take a closer, sharper photo.",
  ].find(Boolean);
  return h(
    "div",
    { class: "card stack no-match" },
    h("h2", null, "No match"),
    h("p", { class: "muted" }, advice),
    h("div", { class: "row" }, steps),
  );
}
