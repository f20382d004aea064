// Waits until a page has done what a step set off, and judges what it did.

import { setTimeout as sleep } from "node:timers/promises";
import { isDrawn } from "../drawn.ts";
import type { Serving } from "../protocol.ts";
import type { App } from "../serve/mod.ts";
import { clip } from "../text.ts";
import { DRAW_WAIT_MS, MAX_RELOADS, SLOW_DRAW_WAIT_MS, STALL_TIMEOUT_MS } from "./bounds.ts";
import { type Exception, isExcused, isMistake } from "./exceptions.ts";
import { AppFault, type Problem, ServerAway } from "./fault.ts";
import { trippedBoundary } from "./in-page/boundary.ts";
import { findControls } from "./in-page/controls.ts";
import { awaitTimers, look, type View } from "./in-page/look.ts";
import type { Tab } from "./tab.ts";

/** A page that animates or polls never comes to rest, so it is given this many looks. */
const MAX_RESTLESS_LOOKS = 4;
const LOOK_INTERVAL_MS = 100;
/** The wait for a blank page is counted in looks too, so that it stretches when the machine is slow. */
const MIN_BLANK_LOOKS = 25;
/** The time for a rejection to be handled after all, for a server to be seen to end, or for Vite to say why. */
const AFTERMATH_MS = 300;
const ROUTER_ERROR_PAGE = /^Unexpected Application Error!/m;
const ERROR_PAGE = /something went wrong|unexpected error|application error|an error (has )?occurred/i;
const MAX_ERROR_PAGE_LENGTH = 300;
/** React recovers from these by drawing the page again. */
const HYDRATION_ERROR = /Minified React error #(418|422|423|425)\b/;
const HYDRATION_FLAW = "The server's HTML does not match what React draws in the browser, so it draws the page again.";

export interface Site {
  app: App;
  serving: Serving["kind"];
  /** If it is given, flaws are gathered here and do not end the tour. */
  flaws?: Set<string>;
}

/** Gives the page at rest, or nothing if the app has sent the visitor elsewhere. Throws if the app is broken. */
export async function settle(tab: Tab, site: Site): Promise<View | undefined> {
  const loadsBefore = tab.loads;
  let blankSince: number | undefined;
  let blankLooks = 0;
  for (;;) {
    const view = await rest(tab, loadsBefore);
    // A bare 401 or a download's empty answer is the server's word, and no page of the app's.
    const isRefusal = (tab.network.document?.status ?? 0) >= 400;
    const isBlank = view && !isRefusal && (!view.isDrawn || (view.isEmptyFrame && tab.network.step === "follow"));
    const exceptions = tab.exceptions.unjudged.slice();
    const problems = withoutFlaws(await findProblems(tab, site, view), site.flaws);
    if (problems.length > 0) {
      throw new AppFault(...problems, ...(view && !view.isDrawn ? [{ message: "The page is blank." }] : []));
    }
    if (!isBlank) {
      tab.exceptions.forget(exceptions);
      return view;
    }
    blankSince ??= performance.now();
    const waited = performance.now() - blankSince;
    if (tab.network.awaitsServer && waited < SLOW_DRAW_WAIT_MS) blankLooks = 0;
    if (++blankLooks >= MIN_BLANK_LOOKS && waited > DRAW_WAIT_MS) throw blankPage(tab, view);
    await sleep(LOOK_INTERVAL_MS);
  }
}

/** Like `settle`, but first lets the page's timers run, since a loader or a fault may be waiting on one. */
export async function linger(tab: Tab, site: Site, timerWaitMs: number): Promise<View | undefined> {
  const loadsBefore = tab.loads;
  for (let round = 1; ; round++) {
    const loads = tab.loads;
    const hadTimers = !tab.isAway && (await tab.run(awaitTimers, timerWaitMs));
    const view = await settle(tab, site);
    failIfReloading(tab, loadsBefore);
    // One timer may lead to a second, as when a splash screen gives way to a loader.
    const isLoading = hadTimers && round === 1 && view?.controls.length === 0;
    if (tab.loads === loads && !isLoading) return view;
  }
}

function withoutFlaws(problems: Problem[], flaws: Site["flaws"]): Problem[] {
  if (!flaws) return problems;
  for (const { flaw } of problems) if (flaw) flaws.add(flaw);
  return problems.filter(({ flaw }) => !flaw);
}

function failIfReloading(tab: Tab, loadsBefore: number): void {
  if (tab.loads - loadsBefore > MAX_RELOADS) throw new AppFault({ message: "The page keeps reloading itself." });
}

async function rest(tab: Tab, loadsBefore: number): Promise<View | undefined> {
  const deadline = performance.now() + STALL_TIMEOUT_MS;
  let restlessLooks = 0;
  while (performance.now() < deadline) {
    const loads = tab.loads;
    const hadCode = tab.network.pendingCode().length > 0;
    const view = await tab.run(look, isDrawn, findControls);
    failIfReloading(tab, loadsBefore);
    if (tab.isAway || tab.loads === 0) return undefined;
    const hadRequests = await tab.network.drain();
    if (!view?.isParsed || loads !== tab.loads || hadCode || tab.network.pendingCode().length > 0) {
      await sleep(10);
    } else if (!(hadRequests || view.isChanging) || ++restlessLooks >= MAX_RESTLESS_LOOKS) {
      return view;
    }
  }
  throw tab.stalled();
}

async function findProblems(tab: Tab, site: Site, view: View | undefined): Promise<Problem[]> {
  const { network } = tab;
  if (view) {
    const links = view.controls.filter(({ action }) => action === "follow").map(({ value }) => value);
    for (const address of [view.address, ...links]) network.pagePaths.add(address.replace(/[?#].*/, ""));
  }
  const unexcused = () =>
    tab.exceptions.unjudged.filter((exception) => !isExcused(exception, network.circumstancesAt(exception.time)));
  const uncaught = () => unexcused().filter(({ kind }) => kind !== "logged");

  const problems = await network.takeProblems();
  const isSuspect = problems.length > 0 || uncaught().length > 0 || network.dropped || site.app.ended?.();
  if (isSuspect) {
    await sleep(AFTERMATH_MS);
    problems.push(...(await network.takeProblems()));
  }

  const ending = site.app.ended?.();
  if (ending === "SIGKILL") throw new Error("Something outside the app ended its server.");
  if (ending) return [{ message: `The app's server ended (${ending}).`, isOfServer: true }];
  if (network.dropped) {
    const message = `The app's server did not answer ${network.dropped}.`;
    if (site.serving !== "script") throw new ServerAway(message);
    return [{ message, isOfServer: true }];
  }
  if (site.serving === "running") {
    const overlay = isSuspect ? (await tab.run(look, isDrawn, findControls))?.overlay : view?.overlay;
    if (overlay) return [{ message: `Vite could not compile the app: ${clip(overlay, 2_000)}` }];
  }

  problems.push(...uncaught().map(describe));
  if (withoutFlaws(problems, site.flaws).length > 0 || !view) return problems;
  const logged = unexcused().filter(({ kind }) => kind === "logged");
  return swallowedError(tab, view, logged);
}

/** An app may log an error and carry on. It is a fault only if an error page has taken the app's place. */
async function swallowedError(tab: Tab, view: View, logged: Exception[]): Promise<Problem[]> {
  const error = logged.findLast(isMistake) ?? logged.at(-1);
  const withoutStack = view.text.replace(/\n\s+at [^]*/, "");
  const shown = `It shows: "${clip(withoutStack.replace(/\s+/g, " ").trim(), 160)}"`;
  if (!error) {
    // The router logs no `Error` for an address that none of its routes matches.
    const isUnmatched = ROUTER_ERROR_PAGE.test(view.text) && /^404 Not Found/m.test(view.text);
    return isUnmatched ? [{ message: `The router has no route for ${view.address}. ${shown}` }] : [];
  }
  const boundary = await tab.run(trippedBoundary);
  const isErrorPage =
    ROUTER_ERROR_PAGE.test(view.text) ||
    (ERROR_PAGE.test(view.text) &&
      view.text.length < MAX_ERROR_PAGE_LENGTH &&
      view.controls.filter(({ action }) => action !== "follow").length <= (isMistake(error) ? 2 : 0));
  if (boundary === "page" || isErrorPage) {
    return [{ ...error, message: `An error page has replaced the app. ${shown}\nThe cause: ${error.message}` }];
  }
  if (boundary === "part" && isMistake(error)) {
    return [{ ...error, message: `An error boundary has replaced a part of the page.\nThe cause: ${error.message}` }];
  }
  return [];
}

function describe({ kind, message, frames }: Exception): Problem {
  const prefix = { thrown: "Uncaught", rejected: "Uncaught (in promise)", logged: "console.error:" }[kind];
  const problem = { message: message.startsWith("Uncaught") ? message : `${prefix} ${message}`, frames };
  return HYDRATION_ERROR.test(message) ? { ...problem, flaw: HYDRATION_FLAW } : problem;
}

function blankPage(tab: Tab, view: View): AppFault {
  const seconds = DRAW_WAIT_MS / 1000;
  const message = view.isDrawn
    ? `The page is blank: after ${seconds} seconds its <main> is empty. Check that a route matches ${view.address}.`
    : `The page is blank: after ${seconds} seconds it shows no text, image or control. ` +
      "Check that its component is mounted, returns content and is not hidden.";
  // With nothing drawn, even an excusable exception may be the cause.
  const { unjudged, consoleErrors } = tab.exceptions;
  const clues =
    unjudged.length > 0 ? unjudged.map(describe) : consoleErrors.map((text) => ({ message: `console.error: ${text}` }));
  return new AppFault({ message }, ...clues);
}
