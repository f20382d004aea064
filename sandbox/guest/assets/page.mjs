// Runs in the previewed page. Tells Siesta's UI, which frames it, of its path, its errors and what was picked in it.

/// <reference lib="dom" />
import { createPicker } from "./page-picker.mjs";
import { cluesTo, recordSources } from "./page-sources.mjs";
import { followUpdates, ownFetch } from "./page-updates.mjs";
import { framesOf } from "./stack-frames.mjs";

const MAX_ERRORS = 10;
const MAX_ERROR_LENGTH = 300;
const MAX_LABEL_LENGTH = 60;
const PLACE_WAIT_MS = 5_000;
/** A framework may yet report a failed page itself, and it knows more. */
const OWN_REPORT_WAIT_MS = 1_000;
/** Next.js throws these to redirect, or to show its page for a missing route. */
const CONTROL_FLOW = /^Error: NEXT_(REDIRECT|NOT_FOUND|HTTP_ERROR_FALLBACK)/;

let sent = Promise.resolve();

/**
 * Keeps the order, so that an error whose place was slow to find does not follow the update that fixed it.
 * @param {object | Promise<object | undefined>} message
 */
function tell(message) {
  // Any origin: whoever frames the page has its address, and so can read its source anyway.
  sent = sent.then(() => message).then((known) => known && parent.postMessage(known, "*"));
}

/**
 * @param {{ siesta: string, text: string }} message
 * @param {import("./places.mjs").Question} question
 */
function tellWithPlace(message, question) {
  const request = { method: "POST", body: JSON.stringify(question), signal: AbortSignal.timeout(PLACE_WAIT_MS) };
  tell(
    ownFetch(`${location.origin}/@siesta/place`, request)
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

/** @param {import("./relay.mjs").PageFacts} facts */
function reportErrorsAndUpdates({ version, status, failure }) {
  /** @type {Set<string>} */
  const reported = new Set();
  let hasReported = false;
  /** @type {import("./page-updates.mjs").UpdateHandlers["onError"]} */
  function onError(message, clues) {
    const text = shorten(message, MAX_ERROR_LENGTH);
    if (reported.has(text) || reported.size >= MAX_ERRORS || CONTROL_FLOW.test(text)) return;
    reported.add(text);
    hasReported = true;
    tellWithPlace({ siesta: "error", text }, { clues });
  }
  /**
   * @param {unknown} thrown
   * @param {string} [position] The browser's, for what has no stack of its own.
   */
  function report(thrown, position = "") {
    const stack = thrown instanceof Error ? thrown.stack : "";
    onError(describeThrown(thrown), framesOf(`${stack}\n at ${position}`, location.origin));
  }
  addEventListener("error", ({ error, message, filename, lineno, colno }) => {
    // Browsers raise this harmless notice as an error.
    if (!message?.startsWith("ResizeObserver loop")) report(error ?? message, `${filename}:${lineno}:${colno}`);
  });
  addEventListener("unhandledrejection", ({ reason }) => report(reason));

  function onUpdate(isUpdated = Promise.resolve(true)) {
    reported.clear();
    tell(isUpdated.then((is) => (is ? { siesta: "updated" } : undefined)));
  }
  followUpdates({ onError, onUpdate }, { version, status });

  function reportFailedPage() {
    if (hasReported) return;
    const shown = document.body?.innerText ?? "";
    const cause = failure ? `, and its log has the ${failure.name}` : "";
    onError(`The server answered ${status}${cause}. ${shown}`, failure?.clues ?? framesOf(shown));
  }
  if (status) addEventListener("load", () => setTimeout(reportFailedPage, OWN_REPORT_WAIT_MS));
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

/** @type {import("./relay.mjs").PageFacts} */
const pageFacts = JSON.parse(decodeURIComponent(document.currentScript?.dataset.facts ?? "{}"));
// A framework that hydrates the whole document must find only what its server wrote.
document.currentScript?.remove();

if (parent === window) {
  followUpdates({ onError() {}, onUpdate() {} }, pageFacts);
} else {
  tell({ siesta: "ready" });
  recordSources();
  reportRoutes();
  reportErrorsAndUpdates(pageFacts);
  pickOnRequest();
}
