import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { AxeBuilder } from "@axe-core/playwright";
import { expect, type Page } from "@playwright/test";

const requireAsBuilder = createRequire(import.meta.resolve("@axe-core/playwright"));
const AXE_SOURCE = readFileSync(requireAsBuilder.resolve("axe-core/axe.min.js"), "utf8");

/** In both themes. The app in the preview is not Siesta's to answer for. */
export async function expectAccessible(page: Page) {
  // The builder would load axe twice for each audit, which costs more than the audit. So it is given nothing to load.
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(`${AXE_SOURCE}; undefined`);
  const audit = new AxeBuilder({ page, axeSource: ";" })
    .setLegacyMode()
    .options({ iframes: false, resultTypes: ["violations"] });

  for (const colorScheme of ["dark", "light"] as const) {
    await page.emulateMedia({ colorScheme, reducedMotion: "reduce" });
    const { violations } = await audit.analyze();
    const serious = violations
      .filter(({ impact }) => impact === "serious" || impact === "critical")
      .flatMap(({ id, nodes }) => nodes.map(({ html, failureSummary }) => `${id}: ${html}\n${failureSummary}`));
    expect(serious, `axe, in the ${colorScheme} theme`).toEqual([]);
  }
}
