// One group: its items side by side, which to keep, and what to do with the others.

import { thumbnailUrl } from "../../lib/api.js";
import { ICONS, button, checkbox, confirmed, taskButton, toast } from "../../lib/controls.js";
import { differencesOfItems } from "../../lib/differences.js";
import { h, put } from "../../lib/dom.js";
import { count, fileName, nameOf } from "../../lib/format.js";

export const RELATIONS = {
  identical: { group: "Identical files", item: "Identical" },
  resaved: { group: "Saved again", item: "Saved again" },
  edited: { group: "Edits of one picture", item: "Edited" },
  "same-thing": { group: "Photos of one thing", item: "Another photo" },
};

const MOST_TILES = 24; // until all are asked for

function detailsOf({ size, pages, pictures, label, source }) {
  const held = pages > 1 ? count(pages, "page") : pictures.length > 1 && count(pictures.length, "picture");
  return [size?.join(" × "), held, label && fileName(source)].filter(Boolean).join(" · ");
}

/** `known` maps ids to items, and `view` does the work. Returns nothing if fewer than two items are left. */
export function groupCard({ ids, relation, relations }, known, view) {
  const card = h("section", { class: "card stack group" });
  const spared = new Set(); // ids that the user has unticked
  const present = () => ids.filter((id) => known.has(id) && !view.gone.has(id)).map((id) => known.get(id));
  const others = () => present().filter((item) => item !== kept && !spared.has(item.id));
  let [kept] = present();
  let most = MOST_TILES;

  async function merge() {
    const rest = others();
    const question = `Merge ${count(rest.length + 1, "item")} into ${nameOf(kept)}?`;
    const effect = "It gains their pictures, and the facts that it lacks. Where facts differ, its own are kept.";
    if (!(await confirmed(question, `${effect} This cannot be undone.`, "Merge"))) return;
    const { item, dropped } = await view.merge(kept, rest);
    const lost = [...new Set(dropped.map(({ field }) => field))].join(", ");
    toast(`Merged into ${nameOf(item)}${lost && `, which kept its own ${lost}`}`);
    known.set(item.id, (kept = item));
    draw();
  }

  function tile(item) {
    const name = nameOf(item);
    const keep = () => {
      kept = item;
      draw();
      card.querySelector("[type=radio]:checked").focus();
    };
    const include = ({ target }) => {
      spared[target.checked ? "delete" : "add"](item.id);
      drawActions();
    };
    const choice = { type: "radio", name: `keep-${ids[0]}`, checked: item === kept, onchange: keep };
    const tick = { type: "checkbox", checked: !spared.has(item.id), onchange: include };
    const badge =
      item.id === ids[0]
        ? h("span", { class: "badge good" }, "Best copy")
        : h("span", { class: "badge" }, RELATIONS[relations[ids.indexOf(item.id)]].item);
    return h(
      "li",
      { class: item === kept ? "kept" : null },
      h("img", { src: thumbnailUrl(item.id, item.view), alt: "", loading: "lazy" }),
      h("a", { class: "clipped", href: `#/collection?item=${item.id}`, title: item.source }, name),
      h("span", { class: "muted small clipped" }, detailsOf(item)),
      h("div", null, badge),
      h(
        "div",
        { class: "row" },
        checkbox("Keep", h("input", { ...choice, "aria-label": `Keep ${name}` })),
        item !== kept && checkbox("Include", h("input", { ...tick, "aria-label": `Include ${name}` })),
      ),
      item !== kept && differencesOfItems(() => kept, item),
    );
  }

  const actions = h("div", { class: "row end" });
  function drawActions() {
    const rest = others();
    const disabled = !rest.length;
    const removal = rest.length > 1 ? `Remove the other ${rest.length}` : "Remove the other";
    put(
      actions,
      kept.kind !== "video" && taskButton("Merge", merge, { disabled }),
      taskButton(removal, () => view.remove(rest, draw), { kind: "danger", symbol: ICONS.trash, disabled }),
    );
  }

  function draw() {
    const items = present();
    if (items.length < 2) return card.remove();
    const showAll = () => {
      most = Infinity;
      draw();
    };
    const heading = h("h3", null, RELATIONS[relation].group);
    drawActions();
    return put(
      card,
      h("div", { class: "row" }, heading, h("span", { class: "muted small" }, count(items.length, "item")), actions),
      h("ul", null, items.slice(0, most).map(tile)),
      items.length > most && h("div", null, button(`Show all ${items.length}`, showAll)),
    );
  }

  return draw();
}
