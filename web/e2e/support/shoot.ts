import type { Page } from "@playwright/test";

const SIZES = { phone: { width: 390, height: 844 }, desktop: { width: 1440, height: 900 } };

/** Saves the page as it stands in both themes, at the size it was opened with. */
export async function shoot(page: Page, name: string) {
  const size = page.viewportSize()?.width === SIZES.phone.width ? "phone" : "desktop";
  for (const colorScheme of ["dark", "light"] as const) {
    await page.emulateMedia({ colorScheme });
    await page.screenshot({ path: `screenshots/${size}-${colorScheme}-${name}.png`, animations: "disabled" });
  }
}

export const DEVICES = [
  { name: "desktop", options: { viewport: SIZES.desktop } },
  { name: "phone", options: { viewport: SIZES.phone, isMobile: true, hasTouch: true } },
];
