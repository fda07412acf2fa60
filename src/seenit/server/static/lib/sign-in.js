import { ICONS, button } from "./controls.js";
import { h } from "./dom.js";
import { session } from "./session.js";
import { emptyState } from "./states.js";

/** A form that asks for a key, and reloads the page once the server accepts it. */
export function signInForm(title, advice) {
  const key = h("input", {
    type: "password",
    "aria-label": "Key",
    placeholder: "Key",
    required: true,
    autofocus: true,
  });
  const problem = h("p", { role: "alert" });
  const onsubmit = (event) => {
    event.preventDefault();
    session.signIn(key.value.trim()).then(
      () => location.reload(),
      (error) => (problem.textContent = error.message),
    );
  };
  const state = emptyState(
    ICONS.key,
    title,
    advice,
    key,
    button("Unlock", null, { kind: "primary", type: "submit" }),
  );
  state.append(problem);
  return h("form", { onsubmit }, state);
}
