// A pack's service worker, which keeps its page and scripts. `seenit pack` puts SHELL, their names, above this.
// The collection's own files are kept by files.js, also on pages that have no service worker.

const CACHE = `seenit-shell ${registration.scope}`;
const WAIT_MS = 2000;
const SILENCE_MS = 30_000;
const KEPT = new Set(SHELL.map((name) => new URL(name, registration.scope).href));

let silentAt = -Infinity; // when the network last failed: the other files need not wait for it too

addEventListener("install", (event) => {
  const requests = [...KEPT].map((url) => new Request(url, { cache: "no-cache" }));
  event.waitUntil(
    caches
      .open(CACHE)
      .then((cache) => cache.addAll(requests))
      .then(() => skipWaiting()),
  );
});

addEventListener("activate", (event) => event.waitUntil(clients.claim()));

addEventListener("fetch", (event) => {
  const url = event.request.url.replace(/[?#].*/, "").replace(/\/$/, "/index.html");
  if (event.request.method === "GET" && KEPT.has(url)) event.respondWith(newest(event.request, url));
});

async function newest(request, url) {
  const cache = await caches.open(CACHE);
  const stored = await cache.match(url);
  if (!stored) return fetch(request);
  const kept = new Response(stored.body, stored); // a page may not be answered with one that was redirected
  if (Date.now() - silentAt < SILENCE_MS) return kept;
  const late = new Promise((resolve) => setTimeout(resolve, WAIT_MS));
  const fresh = await Promise.race([fetch(request, { cache: "no-cache" }).catch(() => {}), late]);
  if (!fresh || fresh.status >= 500) silentAt = Date.now();
  if (fresh?.ok) await cache.put(url, fresh.clone()).catch(() => {});
  return fresh && fresh.status < 500 ? fresh : kept;
}
