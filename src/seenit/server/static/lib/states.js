// What a view shows in place of content. Each state says what to do next.

import { ICONS, button, icon } from "./controls.js";
import { h } from "./dom.js";

function state(kind, symbol, title, advice, actions) {
  const role = kind === "error" ? "alert" : "status";
  return h(
    "div",
    { class: `state ${kind}`, role },
    icon(symbol),
    h("h2", null, title),
    h("p", null, advice),
    h("div", { class: "row" }, actions),
  );
}

export const emptyState = (symbol, title, advice, ...actions) =>
  state("empty", symbol, title, advice, actions);

export const busyState = (title, advice = "This takes a moment.") => state("busy", ICONS.busy, title, advice);

/** Explain an error thrown by `api`, with a button that calls `retry`, if given. */
export function errorState(error, retry) {
  const title = { 0: "The server is out of reach", 413: "That is too large", 429: "The server is busy" }[
    error.status
  ];
  return state(
    "error",
    ICONS.alert,
    title ?? "That did not work",
    error.message,
    retry && button("Try again", retry),
  );
}

/** A large call to action, for a view that waits for its first input. */
export function invitation(title, text, ...actions) {
  return h(
    "div",
    { class: "invitation" },
    h("h1", null, title),
    h("p", null, text),
    h("div", { class: "row" }, actions),
  );
}
