// Runs in the previewed page. Tells Siesta's UI, which frames it, of its path, its errors and what was picked in it.

/// <reference lib="dom" />
/// <reference path="./hot.d.ts" />
import { createPicker } from "./page-picker.mjs";
import { cluesTo, framesOf } from "./page-sources.mjs";

const MAX_ERRORS = 10;
const MAX_ERROR_LENGTH = 300;
const MAX_LABEL_LENGTH = 60;
const PLACE_WAIT_MS = 3_000;
const RESTART_POLL_MS = 500;
const RESTART_POLLS = 120;

/** Taken before the app can replace it. */
const fetch = window.fetch.bind(window);
let sent = Promise.resolve();

/**
 * Keeps the order, so that an error whose place was slow to find does not follow the update that fixed it.
 * @param {object | Promise<object>} message
 */
function tell(message) {
  // Any origin: whoever frames the page has its address, and so can read its source anyway.
  sent = sent.then(async () => parent.postMessage(await message, "*"));
}

/**
 * @param {{ siesta: string, text: string }} message
 * @param {import("./places.mjs").Question} question
 */
function tellWithPlace(message, question) {
  const request = { method: "POST", body: JSON.stringify(question), signal: AbortSignal.timeout(PLACE_WAIT_MS) };
  tell(
    fetch(`${location.origin}/@siesta/place`, request)
      .then((response) => response.json())
      .catch(() => ({}))
      .then(({ path = null, line = null }) => ({ ...message, path, line })),
  );
}

/**
 * @param {string} text
 * @param {number} length
 */
function shorten(text, length) {
  const plain = text.replace(/\s+/g, " ").trim();
  return plain.length > length ? `${plain.slice(0, length).toWellFormed()}…` : plain;
}

/** @param {Element & { labels?: NodeListOf<HTMLElement> | null, innerText?: string }} element */
function describeElement(element) {
  const words = [
    element.getAttribute("aria-label"),
    element.labels?.[0]?.innerText,
    element.innerText,
    ...["alt", "placeholder", "title"].map((name) => element.getAttribute(name)),
  ].find((text) => text?.trim());
  return `<${element.localName}> ${shorten(words ?? "", MAX_LABEL_LENGTH)}`.trim();
}

/** @param {unknown} thrown */
function describeThrown(thrown) {
  if (thrown instanceof Error) return `${thrown.name}: ${thrown.message}`;
  try {
    return typeof thrown === "object" ? JSON.stringify(thrown) : String(/** @type {string} */ (thrown));
  } catch {
    return "An object was thrown.";
  }
}

function reportRoutes() {
  let last = "";
  function report() {
    // Not with URLSearchParams, which would encode the app's own parameters anew.
    const pairs = location.search.slice(1).split("&");
    const query = pairs.filter((pair) => !pair.startsWith("siesta=")).join("&");
    const path = location.pathname + (query && `?${query}`) + location.hash;
    if (path !== last) tell({ siesta: "route", path });
    last = path;
  }
  for (const method of /** @type {const} */ (["pushState", "replaceState"])) {
    const original = history[method].bind(history);
    history[method] = (...args) => {
      original(...args);
      report();
    };
  }
  addEventListener("popstate", report);
  addEventListener("hashchange", report);
  report();
}

function reportErrorsAndUpdates() {
  /** @type {Set<string>} */
  const reported = new Set();
  /**
   * @param {unknown} thrown
   * @param {string} [position] The browser's, for what has no stack of its own.
   */
  function report(thrown, position = "") {
    const text = shorten(describeThrown(thrown), MAX_ERROR_LENGTH);
    if (reported.has(text) || reported.size >= MAX_ERRORS) return;
    reported.add(text);
    const stack = thrown instanceof Error ? thrown.stack : "";
    tellWithPlace({ siesta: "error", text }, { clues: framesOf(`${stack}\n${position}`) });
  }
  addEventListener("error", ({ error, message, filename, lineno, colno }) => {
    // Browsers raise this harmless notice as an error.
    if (!message?.startsWith("ResizeObserver loop")) report(error ?? message, `${filename}:${lineno}:${colno}`);
  });
  addEventListener("unhandledrejection", ({ reason }) => report(reason));
  import.meta.hot?.on("vite:afterUpdate", () => {
    reported.clear();
    tell({ siesta: "updated" });
  });
}

function pickOnRequest() {
  const setPicking = createPicker({
    onPick: (element) =>
      tellWithPlace(
        { siesta: "picked", text: describeElement(element) },
        { clues: cluesTo(element), outsideKit: true },
      ),
    onEscape: () => tell({ siesta: "pick-ended" }),
  });
  addEventListener("message", (event) => {
    if (event.source !== parent || event.data?.siesta !== "pick") return;
    event.stopImmediatePropagation();
    setPicking(event.data.on === true);
  });
}

/** Vite's own client waits for this too, but in a frame it has been seen never to notice. */
async function reloadOnceServed(tries = RESTART_POLLS) {
  await new Promise((resolve) => setTimeout(resolve, RESTART_POLL_MS));
  const response = await fetch(`${location.origin}/@vite/client`, { cache: "no-store" }).catch(() => null);
  if (response?.ok) location.reload();
  else if (tries > 0) await reloadOnceServed(tries - 1);
}

if (parent !== window) {
  import.meta.hot?.on("vite:ws:disconnect", () => void reloadOnceServed());
  tell({ siesta: "ready" });
  reportRoutes();
  reportErrorsAndUpdates();
  pickOnRequest();
}
