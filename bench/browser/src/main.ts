// The benchmark's browser: reads a `Request` and ends by printing a `Response`. If the instrument itself fails, it prints
// one line to standard error and exits with 1.

import path from "node:path";
import type { Browser } from "playwright-core";
import { runCheck } from "./check.ts";
import { launch, loss } from "./chromium.ts";
import { inTime } from "./deadline.ts";
import { summarize } from "./faults.ts";
import { photograph } from "./photograph.ts";
import type { Request, Response } from "./protocol.ts";
import { withTabs } from "./profile.ts";
import { readRequest, send } from "./runner.ts";

async function examine(browser: Browser, request: Request): Promise<Response> {
  const response: Response = { checks: [], screenshots: [] };
  // Pictures come first, so that a dev server has done its first compile, and any reload for it, before a check begins.
  for (const [index, page] of (request.pages ?? []).entries()) {
    for (const viewport of ["phone", "desktop"] as const) {
      const file = `${index + 1}-${viewport}.png`;
      const taken = await withTabs(browser, request, viewport, async (newTab) =>
        photograph(await newTab(), page, path.join(request.folder, file)),
      );
      if (taken) response.screenshots.push({ page, viewport, file });
    }
  }
  for (const check of request.checks ?? []) {
    const viewport = check.viewport ?? "desktop";
    response.checks.push(await withTabs(browser, request, viewport, (newTab) => runCheck(newTab, check)));
  }
  return response;
}

async function run(): Promise<Response> {
  const request = await readRequest();
  const browser = await launch(request);
  try {
    return await Promise.race([loss(browser), examine(browser, request)]);
  } finally {
    // Playwright kills whatever is left when this process exits.
    await inTime(request.patienceMs / 10, browser.close()).catch(() => {});
  }
}

try {
  await send({ done: await run() });
  process.exit(0);
} catch (error) {
  process.stderr.write(`${summarize(error)}\n`, () => process.exit(1));
}
