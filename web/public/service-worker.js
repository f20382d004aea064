// The service worker. It shows what the server pushes, and neither caches nor answers any request.
/// <reference lib="webworker" />

const worker = /** @type {ServiceWorkerGlobalScope} */ (/** @type {unknown} */ (self));

worker.addEventListener("install", () => void worker.skipWaiting());

worker.addEventListener("push", (event) => {
  const { title = "Siesta", message, url, id } = read(event.data);
  // The tag makes one notification of a push that is sent twice.
  event.waitUntil(worker.registration.showNotification(title, { body: message, tag: id, data: url }));
});

worker.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(show(event.notification.data ?? "/"));
});

/**
 * A browser may end a subscription whose pushes show nothing, so even one that cannot be read is shown.
 * @param {PushMessageData | null} data
 * @returns {{ title?: string, message?: string, url?: string, id?: string }}
 */
function read(data) {
  try {
    return data?.json() ?? {};
  } catch {
    return {};
  }
}

/** @param {string} url */
async function show(url) {
  // The server may know itself by another address than the one where this browser is signed in.
  const { pathname, search } = new URL(url, worker.location.origin);
  const tabs = await worker.clients.matchAll({ type: "window", includeUncontrolled: true });
  const tab = tabs.find((each) => new URL(each.url).pathname === pathname);
  await (tab ? tab.focus() : worker.clients.openWindow(worker.location.origin + pathname + search));
}
