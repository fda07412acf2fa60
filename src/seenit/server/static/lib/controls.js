// Icons, buttons, fields, dialogs and toasts.

import { h, svg } from "./dom.js";

/** Paths on a 24 × 24 grid, drawn as strokes. */
export const ICONS = {
  add: "M12 5v14M5 12h14",
  alert: "M12 4 2.5 20h19zM12 10v4.5M12 17.2v.1",
  box: "M4 8V4h4M16 4h4v4M20 16v4h-4M8 20H4v-4M11 4h2M11 20h2M4 11v2M20 11v2",
  busy: "M12 3a9 9 0 1 1-9 9",
  camera:
    "M3 8a1 1 0 0 1 1-1h3l2-3h6l2 3h3a1 1 0 0 1 1 1v11a1 1 0 0 1-1 1H4a1 1 0 0 1-1-1zM12 9.5a3.5 3.5 0 1 0 0 7 3.5 3.5 0 0 0 0-7",
  close: "M6 6l12 12M18 6 6 18",
  download: "M12 4v11M7.5 11l4.5 4.5 4.5-4.5M5 20h14",
  filter: "M4 6h16M7 12h10M10 18h4",
  folder: "M3 6a1 1 0 0 1 1-1h5l2 3h9a1 1 0 0 1 1 1v9a1 1 0 0 1-1 1H4a1 1 0 0 1-1-1z",
  grid: "M4 4h6.5v6.5H4zM13.5 4H20v6.5h-6.5zM4 13.5h6.5V20H4zM13.5 13.5H20V20h-6.5z",
  key: "M8 11a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9M11.3 12.3 20 4M16.5 7.5l3 3",
  photo: "M4 4h16v16H4zM4 16l5-5 7 9M13.5 16l2.5-2.5 4 4M15.5 8.5v.1",
  list: "M4 5h16v14H4zM4 10h16M4 14.5h16M10 5v14",
  points: "M5 5a2 2 0 1 0 0 4 2 2 0 0 0 0-4M19 15a2 2 0 1 0 0 4 2 2 0 0 0 0-4M7 8.5l10 7M18 6v.1M6 18v.1",
  search: "M10.5 4a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13M15.5 15.5 20 20",
  shuffle: "M3 7h4l9 10h5M3 17h4l9-10h5M18.5 4.5 21 7l-2.5 2.5M18.5 14.5 21 17l-2.5 2.5",
  similar: "M4 9c3-3 5 3 8 0s5-1 8 0M4 15c3-3 5 3 8 0s5-1 8 0",
  trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13M10 11v5M14 11v5",
};

export const icon = (path) =>
  svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: path }));

/** `kind` is any of "primary", "quiet" and "danger". Other options become attributes. */
export function button(text, onclick, { kind = "", symbol, ...attributes } = {}) {
  return h(
    "button",
    { type: "button", class: `button ${kind}`, onclick, ...attributes },
    symbol && icon(symbol),
    text,
  );
}

/** A button that stays down. Its `pressed` can be read and set. */
export function toggle(text, onchange, options) {
  const element = button(text, () => onchange((element.pressed = !element.pressed)), {
    "aria-pressed": "false",
    ...options,
  });
  return Object.defineProperty(element, "pressed", {
    get: () => element.getAttribute("aria-pressed") === "true",
    set: (pressed) => element.setAttribute("aria-pressed", pressed),
  });
}

export const field = (caption, input) => h("label", { class: "field" }, h("span", null, caption), input);

/** A button for work that takes a while. It ignores clicks until that is done, and reports a failure. */
export function taskButton(text, work, options) {
  const element = button(
    text,
    async () => {
      if (element.ariaBusy) return;
      element.ariaBusy = "true";
      try {
        await work();
      } catch (error) {
        toast(error.message);
      }
      element.ariaBusy = null;
    },
    options,
  );
  return element;
}

export const checkbox = (caption, input) => h("label", { class: "check" }, input, h("span", null, caption));

/** A list of names and values, or nothing if there are none. `values` is an object, or a list of pairs. */
export function facts(values) {
  const pairs = Array.isArray(values) ? values : Object.entries(values);
  const rows = pairs.filter(([, value]) => value != null && value !== "");
  const shown = (value) =>
    typeof value === "string" || value instanceof Node ? value : JSON.stringify(value);
  return (
    rows.length > 0 &&
    h(
      "dl",
      { class: "facts" },
      rows.map(([name, value]) => [h("dt", null, name), h("dd", null, shown(value))]),
    )
  );
}

const toasts = document.getElementById("toasts");
const openDialogs = () => [...document.querySelectorAll("dialog[open]")];

/** All but the uppermost dialog is inert, so the toasts must lie in that one. */
const raiseToasts = () => (openDialogs().at(-1) ?? document.body).append(toasts);

/**
 * Open a modal dialog, which removes itself once closed. A `footer` among the children stays in view.
 * If its `unsaved` is set to a function that returns true, it asks before the user closes it.
 */
export function openDialog(title, ...children) {
  const close = button("", () => dismiss(dialog), {
    kind: "quiet",
    symbol: ICONS.close,
    "aria-label": "Close",
  });
  const header = h("header", null, title && h("h2", null, title), close);
  const onclose = () => {
    raiseToasts();
    dialog.remove();
  };
  // Escape is caught as a key too, since browsers let a page refuse `cancel` only once.
  const oncancel = (event) => {
    if (event.defaultPrevented || !dialog.unsaved?.() || (event.key ?? "Escape") !== "Escape") return;
    event.preventDefault();
    dismiss(dialog);
  };
  const name = title || children[0]?.querySelector?.("h2")?.textContent;
  const dialog = h(
    "dialog",
    { "aria-label": name, onclose, oncancel, onkeydown: oncancel },
    header,
    children,
  );
  ignoreTheOpeningDoubleClick(dialog);
  document.body.append(dialog);
  dialog.showModal();
  raiseToasts();
  return dialog;
}

/** Its second half would land on whatever the dialog has put under the pointer. */
function ignoreTheOpeningDoubleClick(dialog) {
  const ignore = (event) => {
    if (event.detail < 2) return dialog.removeEventListener("click", ignore, true);
    event.preventDefault();
    event.stopPropagation();
  };
  dialog.addEventListener("click", ignore, true);
}

/** Close a dialog, unless the user would rather keep what they typed. Resolves to whether it closed. */
async function dismiss(dialog) {
  const lost = "What you typed has not been saved.";
  if (dialog.unsaved?.() && !(await confirmed("Discard your changes?", lost, "Discard", "Keep editing")))
    return false;
  dialog.close();
  return true;
}

/** Close what belongs to the view that is being left. Resolves to false if the user chose to stay. */
export async function dismissAll() {
  for (const dialog of openDialogs().reverse()) if (!(await dismiss(dialog))) return false;
  return true;
}

addEventListener("beforeunload", (event) => {
  if (openDialogs().some((dialog) => dialog.unsaved?.())) event.preventDefault();
});

/** Ask before something that cannot be undone. Resolves to whether the user agreed. */
export function confirmed(question, consequence, action, refusal = "Cancel") {
  const buttons = [
    button(refusal, () => dialog.close(), { kind: "end", autofocus: true }),
    button(action, () => dialog.close("yes"), { kind: "danger" }),
  ];
  const dialog = openDialog(
    question,
    h(
      "div",
      { class: "stack" },
      h("p", { class: "muted" }, consequence),
      h("div", { class: "row" }, buttons),
    ),
  );
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes")),
  );
}

/** Say something for a few `seconds`. One with an `action`, such as "Undo", takes the place of the last such. */
export function toast(message, { action, onAction, seconds = action ? 30 : 5 } = {}) {
  const element = h("div", { class: action ? "toast lasting" : "toast" }, h("span", null, message));
  if (action) {
    toasts.querySelector(".lasting")?.remove();
    element.append(
      taskButton(action, () => onAction().then(() => element.remove())),
      button("", () => element.remove(), { symbol: ICONS.close, "aria-label": "Hide this message" }),
    );
  }
  toasts.append(element);
  setTimeout(() => element.remove(), 1000 * seconds);
}
