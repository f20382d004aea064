// The render check: opens PREVIEW_URL in the browser at CHROMIUM and prints one line of JSON, a `Report`.
// `failed` is the app's fault, and its output is written for the model that repairs it. `errored` is ours.

import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { Browser, within } from "./browser.mjs";
import { describeException, DRAW_WAIT_MS, judge, ownExceptions } from "./judge.mjs";
import { Page } from "./page.mjs";
import { errored, failed, MAX_PROBLEMS } from "./report.mjs";

/**
 * @import { View } from "./look.mjs"
 * @import { Report, Verdict } from "./report.mjs"
 */

// Deadlines count from the start of the process, and leave time to clean up within a minute.
const LOAD_DEADLINE_MS = 46_000;
const CHECK_DEADLINE_MS = 54_000;
/** Long, because on a busy machine a healthy page can also go seconds without answering. */
const HANG_MS = 15_000;
const SERVER_WAIT_MS = 15_000;
const LOOK_INTERVAL_MS = 100;
/** Counted in looks and not in time, so that settling stretches when the machine is slow. */
const SETTLE_LOOKS = 6;
const MAX_RELOADS = 8;

/**
 * Looks at the page until it has loaded and settled.
 * @param {Page} page
 * @returns {Promise<View | Verdict>} A verdict if it never does.
 */
async function settle(page) {
  let load = page.load;
  let reloads = 0;
  let quietSince = performance.now();
  let decidedLooks = 0;

  while (performance.now() < LOAD_DEADLINE_MS) {
    await sleep(LOOK_INTERVAL_MS);
    const view = await within(HANG_MS, page.look());
    if (view === "timeout") {
      const frames = await within(3_000, page.interrupt());
      // With no JavaScript running, the machine is only slow.
      if (frames === "timeout") continue;
      const message = `The page hangs: it did not respond for ${HANG_MS / 1000} seconds. Look for an endless loop.`;
      return failed(describeException(page, { message, frames }));
    }

    const navigated = load !== page.load;
    load = page.load;
    if (navigated && ++reloads > MAX_RELOADS) return failed("The page keeps reloading itself.");
    if (!view || navigated || !load.parsed || page.loadedCodeSince(quietSince)) {
      quietSince = performance.now();
      decidedLooks = 0;
      continue;
    }

    // A module that Vite could not compile (500) decides nothing until the overlay has come to say why.
    const decided =
      view.drawn ||
      view.overlay ||
      ownExceptions(load).length > 0 ||
      load.refusedModules.some(({ status }) => status !== 500) ||
      load.unreachableUrl ||
      performance.now() - quietSince > DRAW_WAIT_MS;
    decidedLooks = decided ? decidedLooks + 1 : 0;
    if (decidedLooks >= SETTLE_LOOKS) return view;
  }
  const pending = page.pendingCode().slice(0, MAX_PROBLEMS).join(", ");
  return errored(`The page did not finish loading in time.${pending && ` Still waiting for ${pending}.`}`);
}

/**
 * Loads the page, and again if what went wrong may be the dev server's passing trouble.
 * @param {Page} page
 * @returns {Promise<Verdict>}
 */
async function inspect(page) {
  /** @type {number | undefined} */
  let serverDeadline;
  for (let attempt = 1; ; attempt++) {
    await page.navigate();
    const view = await settle(page);
    if ("outcome" in view) return view;

    const { interrupted, unreachableUrl, refusedModules } = page.load;
    const serverAway = interrupted || (unreachableUrl === page.url.href && page.documentStatus < 400);
    if (serverAway) {
      serverDeadline ??= performance.now() + SERVER_WAIT_MS;
      if (performance.now() < serverDeadline) continue;
    }
    // Vite keeps an error that no page was there to see, and shows it to the next one even after a fix.
    const overlayMayBeStale = view.overlay && refusedModules.length === 0 && attempt === 1;
    if (!overlayMayBeStale) return judge(page, view);
  }
}

/**
 * @param {Browser} browser
 * @param {URL} url
 * @returns {Promise<Report>}
 */
async function check(browser, url) {
  const page = await Page.open(browser, url);
  const crash = page.crashed.then((status) =>
    status === "killed"
      ? errored("Something outside Chromium ended the page's process.")
      : failed("The page crashed the browser tab. Look for code that takes memory without end."),
  );
  const verdict = await Promise.race([inspect(page), crash]);
  // A picture is never worth the verdict, and a tab that hangs or has crashed may give none.
  const wait = Math.min(verdict.outcome === "passed" ? 15_000 : 3_000, CHECK_DEADLINE_MS - 500 - performance.now());
  const picture = await within(
    Math.max(wait, 0),
    page.screenshot().catch(() => null),
  );
  return { ...verdict, screenshot: picture === "timeout" ? null : picture };
}

/** @returns {Promise<Report>} */
async function run() {
  /** @type {Browser | undefined} */
  let browser;
  try {
    const { PREVIEW_URL, CHROMIUM } = process.env;
    if (!PREVIEW_URL || !CHROMIUM) throw new Error("PREVIEW_URL and CHROMIUM must be set.");
    const url = new URL(PREVIEW_URL);
    browser = new Browser(CHROMIUM);
    const giveUp = Promise.race([
      browser.ended,
      sleep(CHECK_DEADLINE_MS - performance.now(), "The render check ran out of time."),
      once(process, "SIGTERM").then(() => "The render check was stopped."),
      once(process, "uncaughtException").then(([error]) => `The render check broke: ${error}`),
    ]).then((reason) => Promise.reject(new Error(reason)));
    return await Promise.race([check(browser, url), giveUp]);
  } catch (error) {
    return { ...errored(error instanceof Error ? error.message : String(error)), screenshot: null };
  } finally {
    // A profile that could not be removed does not change the verdict.
    await browser?.close().catch(() => {});
  }
}

const report = await run();
// Clipping can split a surrogate pair, which strict JSON parsers reject.
report.output = report.output.toWellFormed();
process.stdout.write(`${JSON.stringify(report)}\n`, () => process.exit(0));
