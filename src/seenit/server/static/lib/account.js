// Which key is in use, and the ways to another key, out, and back in.

import { ICONS, button, openDialog } from "./controls.js";
import { h } from "./dom.js";
import { session } from "./session.js";
import { signInForm } from "./sign-in.js";

export const KEY_ADVICE = "Ask its owner for a key or a QR code. On the server, “seenit keys” shows the keys.";

/** A button for the masthead that names the key in use, or nothing if the server has no keys. */
export function accountButton() {
  const name = session.canManage ? "Owner" : "Visitor";
  return session.keyed && button(name, openAccount, { symbol: ICONS.key, "aria-label": `Signed in: ${name}` });
}

function openAccount() {
  const published = ["positions", "footage"].filter((right) => session.rights.includes(right));
  const [title, allowed] = session.canManage
    ? ["You use the key to manage", "You can see and change everything. Sign out if others use this device."]
    : [
        "You use the key to search",
        `You can search, and see ${["labels", "metadata", ...published].join(", ")} and thumbnails.`,
      ];
  const change = () => {
    dialog.close();
    openDialog("", signInForm("Use another key", KEY_ADVICE));
  };
  const leave = () => session.signOut().then(() => location.reload());
  const buttons = [button("Use another key", change), button("Sign out", leave, { kind: "primary end" })];
  const dialog = openDialog(
    title,
    h("div", { class: "stack" }, h("p", { class: "muted" }, allowed), h("div", { class: "row" }, buttons)),
  );
}

let asking = null;

/** Ask for a key over whatever is on show. Signing in returns to the same view. */
export function askAgain() {
  if (!asking?.open) asking = openDialog("", signInForm("You have been signed out", KEY_ADVICE));
}
