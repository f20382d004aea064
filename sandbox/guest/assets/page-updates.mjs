// Runs in the page. Listens in on the dev server's own socket, for its compile errors and hot updates.

import { framesOf, positionsIn, withoutColours } from "./stack-frames.mjs";

/**
 * @typedef {object} UpdateHandlers
 * @property {(text: string, clues: import("./places.mjs").Clue[]) => void} onError
 * @property {(isUpdated?: Promise<boolean>) => void} onUpdate
 * @typedef {{ message: string, stack?: string, id?: string, loc?: { file?: string, line?: number } }} ViteError
 */

const RESTART_POLL_MS = 400;
const RESTART_POLLS = 150;
/** A framework opens its socket soon after the page has loaded. */
const DEV_SOCKET_WAIT_MS = 500;
const NEXT_SOCKET = /\/_next\/(webpack-)?hmr$/;
const NEXT_UPDATES = ["building", "built", "serverComponentChanges"];

/** Taken before the app can replace them. */
export const ownFetch = window.fetch.bind(window);
const OwnSocket = WebSocket;

/** Vite's own client waits for this too, but in a frame it has been seen never to notice. */
async function reloadOnceServed(tries = RESTART_POLLS) {
  await new Promise((resolve) => setTimeout(resolve, RESTART_POLL_MS));
  const response = await ownFetch(`${location.origin}/@siesta/page.js`, { cache: "no-store" }).catch(() => null);
  if (response?.ok) location.reload();
  else if (tries > 0) await reloadOnceServed(tries - 1);
}

/**
 * @param {WebSocket} socket
 * @param {() => boolean} [isWanted]
 */
function reloadWhenClosed(socket, isWanted = () => true) {
  let isLeaving = false;
  // Firefox closes sockets as soon as a link is followed, and a reload would cancel that.
  addEventListener("beforeunload", () => (isLeaving = true));
  socket.addEventListener("open", () =>
    socket.addEventListener("close", () => void (!isLeaving && isWanted() && reloadOnceServed())),
  );
}

/**
 * @param {WebSocket} socket
 * @param {(message: any) => void} handle
 */
function onJson(socket, handle) {
  socket.addEventListener("message", ({ data }) => {
    if (typeof data === "string" && data.startsWith("{")) handle(JSON.parse(data));
  });
}

/** @param {ViteError} error */
function cluesToViteError({ message, stack = "", id, loc }) {
  const file = (loc?.file ?? id)?.split("?")[0];
  const named = [...positionsIn(withoutColours(message)), ...framesOf(stack)];
  if (!file) return named;
  return loc?.line ? [{ file, line: loc.line }, ...named] : [...named, { file, line: null }];
}

/**
 * @param {WebSocket} socket
 * @param {UpdateHandlers} handlers
 * @param {() => boolean} isBroken
 * @param {boolean} failedToLoad
 */
function followVite(socket, { onError, onUpdate }, isBroken, failedToLoad) {
  /** @type {ViteError[]} Those of the update that is being applied, which its end must not clear. */
  let errors = [];
  let hasUpdated = false;
  /** @param {ViteError} error */
  const report = (error) => onError(withoutColours(error.message), cluesToViteError(error));
  onJson(socket, ({ type, err, event }) => {
    if (type === "error") {
      failedToLoad ||= !hasUpdated;
      errors.push(err);
      report(err);
    } else if (type === "update") {
      hasUpdated = true;
      errors = [];
      // A page that threw while loading ignores hot updates, and would stay blank after the fix.
      if (isBroken()) location.reload();
    } else if (event === "siesta:changed" && failedToLoad) {
      void reloadOnceServed();
    }
  });
  reloadWhenClosed(socket);
  // Until the update is applied, the old code may throw again. Only Vite's client knows when that is.
  const base = new URL(socket.url).pathname.replace(/[^/]*$/, "");
  import(`${location.origin}${base}@vite/client`).then(
    (client) =>
      client.createHotContext("/@siesta/page.js").on("vite:afterUpdate", () => {
        onUpdate();
        errors.forEach(report);
      }),
    () => onJson(socket, ({ type }) => type === "update" && onUpdate()),
  );
}

/**
 * @param {{ message?: string, moduleName?: string } | string} error
 * @param {UpdateHandlers} handlers
 */
function reportBundlerError(error, { onError }) {
  const { message = "", moduleName = "" } = typeof error === "string" ? { message: error } : error;
  const text = withoutColours(message);
  const file = moduleName || text.match(/^\.\/[^\s:]+/)?.[0];
  // SWC heads its excerpt with the first line that it shows, and underlines the faulty one.
  const marked = text.match(/^\s*(\d+) [|│].*\n\s*[:·] +[\^─▲]/m)?.[1];
  const clues = [...(file && marked ? [{ file, line: Number(marked) }] : []), ...positionsIn(text)];
  onError(text, file ? [...clues, { file, line: null }] : clues);
}

/**
 * @param {WebSocket} socket
 * @param {UpdateHandlers} handlers
 * @param {string | undefined} version
 */
function followNext(socket, handlers, version) {
  // Next.js also builds when a route is first visited, which mends nothing.
  async function hasChanged() {
    const current = await (await ownFetch(`${location.origin}/@siesta/version`, { cache: "no-store" })).text();
    const isNew = current !== version;
    version = current;
    return isNew;
  }
  let checked = Promise.resolve(false);
  let hadErrors = false;
  onJson(socket, (message) => {
    if (hadErrors && message.errors?.length === 0) handlers.onUpdate();
    if (message.errors) hadErrors = message.errors.length > 0;
    if (NEXT_UPDATES.includes(message.type ?? message.action)) {
      checked = checked.then(hasChanged).catch(() => false);
      handlers.onUpdate(checked);
    }
    // The others are mostly the same fault, as each bundle met it.
    if (message.errors?.[0]) reportBundlerError(message.errors[0], handlers);
  });
}

/**
 * @param {WebSocket} socket
 * @param {UpdateHandlers} handlers
 */
function followWebpack(socket, handlers) {
  onJson(socket, ({ type, data }) => {
    if (type === "invalid") handlers.onUpdate();
    if (type === "errors") reportBundlerError(data[0], handlers);
  });
}

/**
 * @param {UpdateHandlers} handlers
 * @param {import("./relay.mjs").PageFacts} facts With a version if the launcher offers to say when the source changes.
 */
export function followUpdates(handlers, { version, status }) {
  let hasDevSocket = false;
  let isBroken = false;
  addEventListener(
    "error",
    ({ target }) =>
      (isBroken ||= target === window || (target instanceof HTMLScriptElement && target.type === "module")),
    true,
  );
  const socketOrigin = location.origin.replace("http", "ws");

  window.WebSocket = new Proxy(OwnSocket, {
    construct(_, [address, ...rest], newTarget) {
      const { pathname = "", hostname, port } = URL.parse(address, location.href) ?? {};
      // webpack-dev-server dials the port that it listens on, which no visitor can reach.
      const isWebpacks =
        pathname === "/ws" &&
        (hostname === location.hostname || hostname === "127.0.0.1") &&
        port !== location.port &&
        /webpack-dev-server|\bWebSocketClient\b/.test(new Error().stack ?? "");
      const socket = Reflect.construct(OwnSocket, [isWebpacks ? `${socketOrigin}/ws` : address, ...rest], newTarget);
      if (String(rest[0]) === "vite-hmr") followVite(socket, handlers, () => isBroken, status !== undefined);
      else if (NEXT_SOCKET.test(pathname)) followNext(socket, handlers, version);
      else if (isWebpacks) followWebpack(socket, handlers);
      else return socket;
      hasDevSocket = true;
      return socket;
    },
  });

  function followChanges() {
    if (!hasDevSocket)
      reloadWhenClosed(new OwnSocket(`${socketOrigin}/@siesta/changes?${version}`), () => !hasDevSocket);
  }
  // A check's browser must see the page as it loaded.
  if (version && (parent !== window || !navigator.webdriver))
    addEventListener("DOMContentLoaded", () => setTimeout(followChanges, DEV_SOCKET_WAIT_MS));
}
