// The frame of the page: signing in, the tabs, and showing the view that the address names (#/name?query).

import { KEY_ADVICE, accountButton, askAgain } from "./lib/account.js";
import { dismissAll, icon } from "./lib/controls.js";
import { h, put } from "./lib/dom.js";
import { count } from "./lib/format.js";
import { session } from "./lib/session.js";
import { signInForm } from "./lib/sign-in.js";
import { errorState } from "./lib/states.js";
import { onTokenChange } from "./lib/token.js";
import { CONTENT, NEEDS, VIEWS } from "./views/index.js";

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

const hasContent = (view) => session.info[CONTENT[view.name]] > 0;

/** A view without content keeps its address, and has a tab while it is shown. */
function showTabs(views) {
  for (const view of views) view.tab.hidden = view.name in CONTENT && !hasContent(view) && view.root.hidden;
}

function route(views) {
  const [name, query] = location.hash.slice(2).split("?");
  const named = (wanted) => views.find((view) => view.name === wanted);
  const current = named(name) ?? views.find(hasContent) ?? named("add") ?? named("search");
  for (const view of views.filter((view) => view !== current && !view.root.hidden)) {
    view.root.hidden = true;
    view.tab.removeAttribute("aria-current");
    view.hooks.leave?.();
    scrollTo(0, 0);
  }
  current.root.hidden = current.tab.hidden = false;
  current.tab.setAttribute("aria-current", "page");
  current.tab.scrollIntoView({ block: "nearest", inline: "nearest" });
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
  session.addEventListener("change", () => showTabs(views));
  addEventListener("hashchange", async ({ oldURL }) => {
    if (!(await dismissAll())) return history.pushState(null, "", oldURL);
    document.querySelector(".toast.lasting")?.remove();
    route(views);
    session.refresh().catch(() => {}); // the last view may have added content; this one reports any failure
  });
  route(views);
  showTabs(views);
}

session.addEventListener("change", () => {
  const { items, places, recordings, vector_sets } = session.info;
  const held = Object.entries({
    item: items,
    place: places,
    recording: recordings,
    "vector set": vector_sets,
  })
    .filter(([, amount]) => amount)
    .map(([noun, amount]) => count(amount, noun));
  document.getElementById("summary").textContent = `${session.name} · ${held.join(", ") || "0 items"}`;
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
