// The frame of the page: signing in, the tabs, and showing the view that the address names (#/name?query).

import { KEY_ADVICE, accountButton, askAgain } from "./lib/account.js";
import { icon } from "./lib/controls.js";
import { h, put } from "./lib/dom.js";
import { count } from "./lib/format.js";
import { session } from "./lib/session.js";
import { signInForm } from "./lib/sign-in.js";
import { errorState } from "./lib/states.js";
import { onTokenChange } from "./lib/token.js";
import { NEEDS, VIEWS } from "./views/index.js";

const main = document.getElementById("views");
const keyInAddress = () => new URLSearchParams(location.hash.slice(1)).get("key");

async function loadView(name) {
  const module = await import(`./views/${name}.js`);
  const tab = h("a", { href: `#/${name}` }, icon(module.symbol), module.title);
  return {
    name,
    module,
    tab,
    root: h("section", { class: `view-${name}`, "aria-label": module.title, hidden: true }),
  };
}

/** A collection of only places, tracks or vectors has nothing for the search view to find. */
function homeOf({ items, places, recordings, vector_sets }) {
  return (
    (!items && ((places && "places") || (recordings && "tracks") || (vector_sets && "vectors"))) || "search"
  );
}

function route(views) {
  const [name, query] = location.hash.slice(2).split("?");
  const named = (wanted) => views.find((view) => view.name === wanted);
  const current = named(name) ?? named(homeOf(session.info));
  for (const view of views.filter((view) => view !== current && !view.root.hidden)) {
    view.root.hidden = true;
    view.tab.removeAttribute("aria-current");
    view.hooks.leave?.();
    scrollTo(0, 0);
  }
  current.root.hidden = false;
  current.tab.setAttribute("aria-current", "page");
  document.title = `${current.module.title} · ${session.name} · seenit`;
  current.hooks ??= current.module.mount(current.root) ?? {};
  current.hooks.enter?.(new URLSearchParams(query));
}

/** The printed address carries a key after the #, which browsers do not send. It must not stay in the history. */
async function takeKeyFromAddress() {
  const key = keyInAddress();
  if (!key) return;
  history.replaceState(null, "", location.pathname);
  await session.signIn(key);
}

async function start() {
  await takeKeyFromAddress();
  const [all] = await Promise.all([Promise.all(VIEWS.map(loadView)), session.refresh()]);
  const views = all.filter(({ name }) => session.rights.includes(NEEDS[name] ?? "search"));
  put(document.getElementById("account"), accountButton()).hidden = !session.keyed;
  addEventListener("signedout", askAgain);
  put(
    document.getElementById("tabs"),
    views.map((view) => view.tab),
  );
  put(
    main,
    views.map((view) => view.root),
  );
  addEventListener("hashchange", () => route(views));
  route(views);
}

session.addEventListener("change", () => {
  document.getElementById("summary").textContent = `${session.name} · ${count(session.info.items, "item")}`;
});

addEventListener("hashchange", () => keyInAddress() && location.reload());
onTokenChange(() => location.reload());

start().catch((error) => {
  put(
    main,
    error.status === 401
      ? signInForm("This collection needs a key", KEY_ADVICE)
      : errorState(error, () => location.reload()),
  );
});
