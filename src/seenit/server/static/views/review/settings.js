// Turning the scan log on and off, and choosing what it keeps.

import { api } from "../../lib/api.js";
import { ICONS, button, checkbox, confirmed, field, openDialog, taskButton } from "../../lib/controls.js";
import { h } from "../../lib/dom.js";
import { invitation } from "../../lib/states.js";

const KEEP_PHOTOS = "Keep visitors' photos, so that I can see what was missed";
const configure = (json) => api("PATCH", "scans/settings", { json });

/** What the view shows while the log is off and empty. */
export function offerToStart(onChanged) {
  const pictures = h("input", { type: "checkbox" });
  const start = () => configure({ enabled: true, pictures: pictures.checked }).then(onChanged);
  const element = invitation(
    "Learn from what visitors scan",
    "The scan log counts what was found, and lists what was missed. Only you can read it. It records nothing " +
      "of who searched, and erases old scans by itself.",
    taskButton("Turn on the scan log", start, { kind: "primary" }),
  );
  element.lastChild.before(checkbox(KEEP_PHOTOS, pictures));
  return element;
}

export function openSettings(settings, onChanged) {
  const [enabled, pictures] = [settings.enabled, settings.pictures].map((checked) =>
    h("input", { type: "checkbox", checked }),
  );
  const [days, megabytes] = [settings.days, settings.megabytes].map((value) =>
    h("input", { type: "number", min: 1, required: true, value }),
  );
  const typed = () => ({
    enabled: enabled.checked,
    pictures: pictures.checked,
    days: days.valueAsNumber,
    megabytes: megabytes.valueAsNumber,
  });
  const problem = h("p", { class: "problem small", role: "alert" });
  const done = () => {
    dialog.close();
    return onChanged();
  };
  const onsubmit = (event) => {
    event.preventDefault();
    configure(typed()).then(done, (error) => (problem.textContent = error.message));
  };
  const erase = async () => {
    if (await confirmed("Erase all scans?", "This cannot be undone. Your items are not touched.", "Erase")) {
      await api("DELETE", "scans");
      await (dialog.unsaved() ? onChanged() : done());
    }
  };
  const form = h(
    "form",
    { class: "stack", id: "scan-settings", onsubmit },
    checkbox("Log visitors' searches", enabled),
    checkbox(KEEP_PHOTOS, pictures),
    h("div", { class: "names" }, field("Days to keep a scan", days), field("Megabytes at most", megabytes)),
    h(
      "p",
      { class: "muted small" },
      "What is past these limits is erased at once: photos first, then the oldest scans.",
    ),
  );
  const footer = h(
    "footer",
    null,
    problem,
    taskButton("Erase all scans", erase, { kind: "danger", symbol: ICONS.trash }),
    button("Save", null, { kind: "primary end", type: "submit", form: form.id }),
  );
  const dialog = openDialog("Scan log", form, footer);
  dialog.unsaved = () => Object.entries(typed()).some(([name, value]) => value !== settings[name]);
}
