// Gives each check and each picture a profile of its own.

import type { Browser } from "playwright-core";
import { installClock } from "./clock.ts";
import { inTime, LATE } from "./deadline.ts";
import type { Request, Viewport } from "./protocol.ts";
import { SIZES, Tab } from "./tab.ts";

export async function withTab<T>(
  browser: Browser,
  request: Request,
  viewport: Viewport,
  use: (tab: Tab) => Promise<T>,
): Promise<T> {
  const promptly = async <Result>(work: Promise<Result>) => {
    const result = await inTime(request.patienceMs, work);
    if (result === LATE) throw new Error("Chromium stopped responding.");
    return result;
  };
  const isPhone = viewport === "phone";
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
  try {
    await promptly(installClock(profile));
    return await use(new Tab(await promptly(profile.newPage()), request, viewport));
  } finally {
    // If this fails, the silence that was laid to the app was Chromium's, and the error takes the verdict's place.
    await promptly(profile.close());
  }
}
