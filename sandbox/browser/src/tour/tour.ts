// Takes the tour at both sizes.

import { setTimeout as sleep } from "node:timers/promises";
import type { Browser } from "playwright-core";
import type { Check, Request } from "../protocol.ts";
import type { App } from "../serve/mod.ts";
import { DESKTOP_SHARE, type Size, SIZES, TIME_BUDGET_MS } from "./bounds.ts";
import { AppFault, ServerAway } from "./fault.ts";
import { Notes } from "./notes.ts";
import { Tab } from "./tab.ts";
import { failed, flawed, passed, type Visit } from "./verdict.ts";
import { Walk } from "./walk.ts";

const SERVER_WAIT_MS = 15_000;
const SERVER_RETRY_INTERVAL_MS = 500;

export async function tour(browser: Browser, app: App, request: Request, budgetMs = TIME_BUDGET_MS): Promise<Check> {
  const [desktop, phone] = SIZES;
  const start = performance.now();
  const tabs: Promise<Tab>[] = [];
  const flaws = request.listsFlaws ? new Set<string>() : undefined;

  const visit = async (size: Size, deadline: number): Promise<Visit> => {
    for (let attempt = 1; ; attempt++) {
      const opening = Tab.open(browser, app, request.serving.kind, size);
      tabs.push(opening);
      const tab = await opening;
      const notes = new Notes(request.pictures);
      const walk = new Walk(tab, { app, serving: request.serving.kind, flaws }, notes, deadline);
      try {
        await walk.run(request.expectsApp);
        return { tab, walk, notes };
      } catch (error) {
        // Vite keeps an error that no page was there to see, and shows it to the next one even after a fix.
        const mayBeStale = request.serving.kind === "running" && attempt === 1;
        if (error instanceof AppFault && !mayBeStale) return { tab, walk, notes, fault: error };
        const mayReturn = error instanceof ServerAway && performance.now() - start < SERVER_WAIT_MS;
        if (!(error instanceof AppFault) && !mayReturn) throw error;
        await tab.close();
        await sleep(SERVER_RETRY_INTERVAL_MS);
      }
    }
  };
  const closeTabs = (spared?: Tab) =>
    Promise.allSettled(tabs.map((opening) => opening.then((tab) => (tab === spared ? undefined : tab.close()))));

  // Two visitors to one server would change each other's data, so there the sizes take turns.
  const alongside = request.serving.kind === "files";
  const onDesktop = visit(desktop, start + budgetMs * (alongside ? 1 : DESKTOP_SHARE));
  const onPhone = alongside ? visit(phone, start + budgetMs) : undefined;
  // The desktop's result is read first, whichever ends first, so that the same app gets the same report.
  onPhone?.catch(() => {});
  try {
    const first = await onDesktop;
    if (first.fault) {
      void closeTabs(first.tab);
      return await failed(first, first.fault, app, request.pictures);
    }
    void first.tab.close();
    const second = await (onPhone ?? visit(phone, start + budgetMs));
    if (second.fault) return await failed(second, second.fault, app, request.pictures);
    return flaws?.size ? flawed([first, second], [...flaws].toSorted()) : passed([first, second]);
  } finally {
    void closeTabs();
  }
}
