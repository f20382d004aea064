// Going to a page. The server is known to serve, so a navigation that never arrives is not the app's fault.

import { setTimeout as sleep } from "node:timers/promises";
import { settle, undrawn } from "./drawn.ts";
import { AppFault, summarize } from "./faults.ts";
import type { Tab } from "./tab.ts";
import { expect, isPassing, LOOK_INTERVAL_MS, STEADY_LOOKS } from "./wait.ts";

const COMMIT = { waitUntil: "commit" } as const;
const MOST_RELOADS = 8;

export async function goto(tab: Tab, path: string): Promise<void> {
  const url = new URL(path, tab.url);
  if (url.origin !== tab.url.origin) throw new Error(`${path} is not a path of the app.`);
  await arrive(tab, path, () => tab.page.goto(url.href, COMMIT));
}

/** The address of the page that the tab shows, as a person would copy it. */
export function addressOf(tab: Tab): string {
  const address = tab.page.url();
  if (URL.parse(address)?.origin !== tab.url.origin) throw new AppFault("the browser has left the app");
  return address;
}

export const reload = (tab: Tab) => arrive(tab, "the same page", () => tab.page.reload(COMMIT));
export const back = (tab: Tab) => arrive(tab, "the page before", () => tab.page.goBack(COMMIT));

async function arrive(tab: Tab, where: string, start: () => Promise<unknown>): Promise<void> {
  const deadline = performance.now() + tab.patienceMs;
  const documents = tab.documents;
  await start().catch((error: unknown) => {
    const reason = summarize(error);
    // The app went somewhere of its own accord, or answered with an error. What it then shows decides.
    if (
      /interrupted by another|ERR_ABORTED|ERR_HTTP_RESPONSE_CODE_FAILURE|ERR_NAME_NOT_RESOLVED|ERR_TOO_MANY_REDIRECTS/.test(
        reason,
      )
    )
      return;
    throw new Error(`The navigation to ${where} never arrived: ${reason}`, { cause: error });
  });
  // Asked of the page, because waiting for the event could not tell a slow server from an endless loop.
  while (!(await hasLoaded(tab))) {
    if (tab.documents - documents > MOST_RELOADS) throw new AppFault("the page keeps reloading itself");
    if (performance.now() > deadline) throw new Error(`The navigation to ${where} never finished loading.`);
    await sleep(LOOK_INTERVAL_MS);
  }
  await expect(tab, () => undrawn(tab));
  await settle(tab, STEADY_LOOKS / 2);
}

function hasLoaded(tab: Tab): Promise<boolean> {
  return tab.ask(tab.page.evaluate(() => document.readyState === "complete")).catch((error: unknown) => {
    if (isPassing(error)) return false;
    throw error;
  });
}
