// The page of a pack, and of /scanner/ on a server: the camera, and a card for each thing that was found lately.

import { frameSizeOf } from "./camera.js";
import "./seenit.js";
import { factRows, keyOf, nameOf } from "./things.js";

const CARDS = 5; // a card outlasts its thing, so that one can lower the phone and read
const UNASKED_ITEMS = 2000; // up to which the details are fetched for offline use without asking
const VERDICTS = {
  none: "That photo shows nothing that is in this collection.",
  likely: "It is probably this.",
  ambiguous: "It is one of these. Come closer, or show more of it.",
};

const $ = (selector) => document.querySelector(selector);
const [scanner, cards] = [$("seenit-scanner"), new Map()];

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function cardOf(hit) {
  const picture = Object.assign(element("img"), { alt: "", onload: () => URL.revokeObjectURL(picture.src) });
  scanner.thumbnail(hit).then(
    (blob) => (picture.src = URL.createObjectURL(blob)),
    () => {},
  );
  const rows = [...(hit.page ? [["page", [hit.page]]] : []), ...factRows(hit)];
  const facts = rows.flatMap(([key, parts]) => [element("dt", key), element("dd", ...parts)]);
  const card = element(
    "article",
    picture,
    element("div", element("h2", nameOf(hit)), element("dl", ...facts)),
  );
  card.style.setProperty("--colour", scanner.colourOf(hit));
  return card;
}

function show(hit) {
  const key = keyOf(hit);
  if (!cards.has(key)) cards.set(key, cardOf(hit));
  if ($("#cards").firstChild !== cards.get(key)) $("#cards").prepend(cards.get(key));
  if (cards.size <= CARDS) return;
  const [oldest] = [...cards].find(([, card]) => card === $("#cards").lastChild);
  cards.get(oldest).remove();
  cards.delete(oldest);
}

async function searchPhoto(file) {
  const bitmap = await createImageBitmap(file).catch(() =>
    Promise.reject(new Error("That file is not a photo.")),
  );
  const size = frameSizeOf({ videoWidth: bitmap.width, videoHeight: bitmap.height });
  const pen = Object.assign(new OffscreenCanvas(...size).getContext("2d"), { imageSmoothingQuality: "high" });
  pen.drawImage(bitmap, 0, 0, ...size);
  const { verdict, hits, complete } = await scanner.search(pen.getImageData(0, 0, ...size));
  cards.clear();
  $("#cards").replaceChildren();
  hits.slice(0, CARDS).reverse().forEach(show);
  return complete ? (VERDICTS[verdict] ?? "") : "That needs the network: connect, then try again.";
}

async function keep() {
  $("#keep").hidden = true;
  try {
    await scanner.keepOffline(
      (share) => ($("#kept").textContent = `Saving for offline use: ${Math.floor(100 * share)}%`),
    );
    await navigator.serviceWorker.ready;
    $("#kept").textContent = "Works offline";
  } catch (error) {
    $("#kept").textContent = error.status === 0 ? "Not all is saved for offline use." : error.message;
    $("#keep").hidden = false;
    addEventListener("online", keep, { once: true });
  }
}

async function welcome({ kind, name, items }) {
  document.title = $("h1").textContent = name;
  if (kind !== "packed" || !navigator.serviceWorker) return;
  const [share] = await Promise.all([scanner.keptShare(), navigator.serviceWorker.register("offline.js")]);
  const { saveData, type } = navigator.connection ?? {};
  const isWelcome = !saveData && type !== "cellular" && items * (1 - share) <= UNASKED_ITEMS;
  if (share === 1 || isWelcome || matchMedia("(display-mode: standalone)").matches) keep();
  else $("#keep").hidden = false;
}

scanner.key = new URLSearchParams(location.hash.slice(1)).get("key");
scanner.addEventListener("open", ({ detail }) => welcome(detail).catch(() => {})); // it also works without storage
scanner.addEventListener("found", ({ detail }) => {
  $("#hint").textContent = "";
  show(detail);
});
// A page that frames this one is told what a visitor may know, even if the owner's key is in use here.
for (const type of parent === window ? [] : ["found", "moved", "lost"])
  scanner.addEventListener(type, ({ detail }) =>
    parent.postMessage({ seenit: type, hit: { ...detail, source: null, position: null } }, "*"),
  );
$("#keep").onclick = keep;
$("#choose").onclick = () => $("#photo").click();
$("#photo").onchange = async ({ target }) => {
  $("#hint").textContent = "Searching…";
  $("#hint").textContent = await searchPhoto(target.files[0]).catch((error) => error.message);
  target.value = "";
};
scanner.start().catch(() => {}); // the element says what went wrong
