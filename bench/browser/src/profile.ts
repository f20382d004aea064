// Gives each visitor of a check, and each picture, a profile of its own.

import type { Browser, BrowserContext } from "playwright-core";
import { installClock } from "./clock.ts";
import { inTime, LATE } from "./deadline.ts";
import type { Request, Viewport } from "./protocol.ts";
import { SIZES, Tab } from "./tab.ts";

/** Opens a tab in a new profile, which shares no cookies or storage with any other. */
export type NewTab = () => Promise<Tab>;

export async function withTabs<T>(
  browser: Browser,
  request: Request,
  viewport: Viewport,
  use: (newTab: NewTab) => Promise<T>,
): Promise<T> {
  const promptly = async <Result>(work: Promise<Result>) => {
    const result = await inTime(request.patienceMs, work);
    if (result === LATE) throw new Error("Chromium stopped responding.");
    return result;
  };
  const isPhone = viewport === "phone";
  const profiles: BrowserContext[] = [];
  const newTab = async () => {
    const profile = await promptly(
      browser.newContext({
        viewport: SIZES[viewport],
        isMobile: isPhone,
        hasTouch: isPhone,
        locale: "en-US",
        timezoneId: "UTC",
        acceptDownloads: false,
      }),
    );
    profiles.push(profile);
    await promptly(installClock(profile));
    return new Tab(await promptly(profile.newPage()), request, viewport);
  };
  try {
    return await use(newTab);
  } finally {
    // If this fails, the silence that was laid to the app was Chromium's, and the error takes the verdict's place.
    for (const profile of profiles) await promptly(profile.close());
  }
}
