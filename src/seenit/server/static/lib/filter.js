// Choosing which items take part: by any text, and by the keys and values that the collection has.

import { api, latestOnly } from "./api.js";
import { ICONS, button, checkbox, field, openDialog } from "./controls.js";
import { h, put } from "./dom.js";
import { errorState } from "./states.js";

const TYPING_PAUSE_MS = 200;
const MOST_VALUES = 50;
const NEXT_CONDITION = /,(?=[^,=]*[^\s\d,=][^,=]*=)/; // a comma before "key=", not the one in "price=12,50"

/** An input that calls `onChange` once the typing pauses. */
export function searchInput(caption, onChange) {
  let timer;
  const oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(onChange, TYPING_PAUSE_MS);
  };
  return h("input", { type: "search", placeholder: caption, "aria-label": caption, oninput });
}

/** Typed text, as words to look for and as conditions such as "shelf=A". An address is no condition. */
function parsed(typed) {
  const isCondition = (part) => /^[^=:/?]*[^=:/?\s]\s*=/.test(part);
  const parts = typed.split(NEXT_CONDITION).map((part) => part.trim());
  const conditions = parts.filter(isCondition).map((part) => part.split(/\s*=\s*(.*)/s, 2));
  return {
    conditions: conditions.filter(([, value]) => value),
    text: parts.filter((part) => !isCondition(part)).join(",") || null,
  };
}

/**
 * A box for text, a button that offers the collection's keys and values, and a chip for each that is chosen.
 * Its `query` holds the `where` and `text` parameters, its `value` is "" if it is empty, and `clear()` empties it.
 */
export function filterInput(caption, onChange) {
  let chosen = []; // [key, value]
  const input = searchInput(caption, onChange);
  const chips = h("span", { class: "chips" });
  const isChosen = (key, value) => chosen.some((pair) => pair[0] === key && pair[1] === value);
  const choose = (key, value, wanted) => {
    chosen = chosen
      .filter((pair) => pair[0] !== key || pair[1] !== value)
      .concat(wanted ? [[key, value]] : []);
    changed();
  };
  const chip = ([key, value]) =>
    button(h("span", { class: "clipped" }, `${key}: ${value}`), () => choose(key, value, false), {
      kind: "chip",
      symbol: ICONS.close,
      "aria-label": `Stop filtering by ${key}: ${value}`,
    });
  const changed = () => {
    put(chips, chosen.map(chip));
    onChange();
  };
  const offer = button("Filter", () => openFacets(isChosen, choose), { symbol: ICONS.filter });
  return Object.defineProperties(h("div", { class: "filter row" }, input, offer, chips), {
    query: {
      get() {
        const { conditions, text } = parsed(input.value);
        const where = [...chosen, ...conditions].map(([key, value]) => JSON.stringify({ [key]: value }));
        return { where, text };
      },
    },
    value: { get: () => [input.value.trim(), ...chosen.flat()].join("") },
    clear: {
      value() {
        [input.value, chosen] = ["", []];
        changed();
      },
    },
  });
}

const inOrder = (a, b) => a.value.localeCompare(b.value, [], { numeric: true });

function openFacets(isChosen, choose) {
  const values = h("div", { class: "facet-values", role: "group", "aria-label": "Values" });
  const option = (key, { value, items }) => {
    const onchange = ({ target }) => choose(key, value, target.checked);
    const row = checkbox(value, h("input", { type: "checkbox", checked: isChosen(key, value), onchange }));
    row.append(h("span", { class: "muted small" }, items.toLocaleString("en")));
    return row;
  };
  const load = latestOnly(
    async (signal) => {
      if (!keys.length) {
        const names = (await api("GET", "facets", { query: { limit: 1 }, signal })).map(({ key }) => key);
        names.sort((a, b) => (a === "label") - (b === "label"));
        put(
          keys,
          names.map((key) => h("option", { value: key }, key)),
        );
      }
      if (!keys.length) return put(values, h("p", { class: "muted" }, "No item has a label or a fact yet."));
      const query = { key: keys.value, text: narrow.value.trim() || null, limit: MOST_VALUES };
      const [facet] = await api("GET", "facets", { query, signal });
      return put(
        values,
        facet?.values.sort(inOrder).map((each) => option(query.key, each)),
        !facet?.values.length && h("p", { class: "muted" }, "No value has those letters."),
        facet?.more && h("p", { class: "muted small" }, "There are more: type a few letters."),
      );
    },
    (error) => put(values, errorState(error, load)),
  );
  const narrow = searchInput("Find a value", load);
  const onchange = () => {
    narrow.value = "";
    load();
  };
  const keys = h("select", { onchange, autofocus: true });
  const dialog = openDialog(
    "Filter",
    h("div", { class: "stack" }, field("By", keys), narrow, values),
    h(
      "footer",
      null,
      button("Done", () => dialog.close(), { kind: "primary end" }),
    ),
  );
  load();
}
