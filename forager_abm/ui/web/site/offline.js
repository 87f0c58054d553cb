// The service worker, which `forager site` puts at the top of the site, with its files' digest.
// It keeps a copy of every file. The host is asked first, so that a rebuilt site shows at once.

const worker = /** @type {any} */ (self);
const SITE = worker.registration.scope;
const CACHE = `${SITE} DIGEST`;

async function keepEverything() {
  /** @param {string} name */
  const request = (name) => new Request(name, { cache: "no-cache" });
  const { files } = await (await fetch(request("contents.json"))).json();
  await (await caches.open(CACHE)).addAll(files.map(request));
  await worker.skipWaiting();
}

async function dropOlderCopies() {
  for (const name of await caches.keys()) {
    if (name.startsWith(`${SITE} `) && name !== CACHE) await caches.delete(name);
  }
  await worker.clients.claim();
}

/** @param {Request} request */
async function answer(request) {
  try {
    return await fetch(request, { cache: "no-cache" });
  } catch {
    const file = request.url.replace(/[?#].*/, "").replace(/\/$/, "/index.html");
    return (await caches.match(file, { cacheName: CACHE, ignoreVary: true })) ?? Response.error();
  }
}

worker.oninstall = (/** @type {any} */ event) => event.waitUntil(keepEverything());
worker.onactivate = (/** @type {any} */ event) => event.waitUntil(dropOlderCopies());
worker.onfetch = (/** @type {any} */ event) => {
  if (event.request.url.startsWith(SITE)) event.respondWith(answer(event.request));
};
