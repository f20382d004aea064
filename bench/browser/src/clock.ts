// The clock that the app sees.

import type { BrowserContext } from "playwright-core";
import type { Tab } from "./tab.ts";

const START = new Date("2026-03-10T09:00:00Z");
const MOST_STRIDES = 600;

export async function installClock(profile: BrowserContext): Promise<void> {
  await profile.clock.install({ time: START });
  await profile.addInitScript(reportTimerErrors);
}

/** Runs in the page. Playwright's clock catches what a timer throws, which would otherwise have been uncaught. */
function reportTimerErrors() {
  type Schedule = (callback: unknown, ...rest: unknown[]) => unknown;
  for (const name of ["setTimeout", "setInterval", "requestAnimationFrame", "requestIdleCallback"]) {
    const schedule = Reflect.get(window, name) as Schedule;
    const reporting: Schedule = (callback, ...rest) => {
      if (typeof callback !== "function") return schedule(callback, ...rest);
      const guarded = (...values: unknown[]) => {
        try {
          callback(...values);
        } catch (error) {
          reportError(error);
        }
      };
      return schedule(guarded, ...rest);
    };
    Reflect.set(window, name, reporting);
  }
}

/**
 * Moves the page's clock on in strides, because an app may set its next timer only after it has drawn the last.
 * The clock is read each time, so the real time that this takes is part of the advance and not added to it.
 */
export async function advance(tab: Tab, seconds: number): Promise<void> {
  const read = () => tab.ask(tab.page.evaluate(() => Date.now()));
  const stride = Math.max(1000, Math.ceil((seconds * 1000) / MOST_STRIDES));
  let now = await read();
  const end = now + seconds * 1000;
  for (let strides = 0; now < end && strides < MOST_STRIDES; strides++) {
    await tab.ask(tab.page.clock.runFor(Math.ceil(Math.min(stride, end - now))), tab.patienceMs);
    now = await read();
  }
}
