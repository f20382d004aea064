// The step "tour": starts the app as publishing would, and has a browser use it.

import { launch, NO_CHROMIUM } from "../chromium.ts";
import type { Check, Request } from "../protocol.ts";
import { type App, DoesNotStart, serve } from "../serve/mod.ts";

const TURNED_OFF: Check = { name: "render", outcome: "absent", output: "The operator has turned the browser off." };
const NO_SCRIPT: Check = { name: "start", outcome: "absent", output: "The app has no server of its own to start." };
const STARTED: Check = { name: "start", outcome: "passed", output: "The app's server started and answered." };

/** The browser is left to end with this process, which is quicker than closing it. */
export async function startAndTour(request: Request): Promise<Check[]> {
  const hasBrowser = !process.env.CHROMIUM_TURNED_OFF;
  const hasScript = request.serving.kind === "script";
  if (hasBrowser && !process.env.CHROMIUM) throw new Error(NO_CHROMIUM);
  if (!hasBrowser && !hasScript) return [NO_SCRIPT, TURNED_OFF];

  // The browser starts while the server does. If both fail, the server's failure is the one to report.
  const launching = hasBrowser ? launch() : undefined;
  launching?.catch(() => {});
  let app: App;
  try {
    app = await serve(request.serving);
  } catch (error) {
    if (!(error instanceof DoesNotStart)) throw error;
    await launching?.catch(() => {});
    const failure = { outcome: "failed", output: error.message } as const;
    return hasScript ? [{ name: "start", ...failure }] : [NO_SCRIPT, { name: "render", ...failure }];
  }

  try {
    const start = hasScript ? STARTED : NO_SCRIPT;
    if (!launching) return [start, TURNED_OFF];
    const { tour } = await import("./tour.ts");
    return [start, await tour(await launching, app, request)];
  } finally {
    await app.stop();
  }
}
