// The accessibility audit.

import axe from "axe-core";
import { settle, undrawn } from "./drawn.ts";
import { AppFault, clip, summarize } from "./faults.ts";
import type { Tab } from "./tab.ts";
import { expect, STEADY_LOOKS } from "./wait.ts";

export async function audit(tab: Tab): Promise<void> {
  await expect(tab, () => undrawn(tab));
  // Colours that are fading in would be measured half way.
  await settle(tab, STEADY_LOOKS);
  const { violations } = await tab.ask(runAxe(tab), tab.patienceMs).catch((error: unknown) => {
    if (/context was destroyed/.test(summarize(error))) throw new AppFault("the page navigated away during it");
    throw error;
  });
  const findings = violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .map(({ id, impact, help, nodes }) => {
      const others = nodes.length > 1 ? ` and ${nodes.length - 1} more` : "";
      return `${help} (${id}, ${impact}), at ${clip(nodes[0]?.html ?? "", 120)}${others}`;
    });
  if (findings.length > 0) throw new AppFault(findings.join("; "));
}

async function runAxe({ page }: Tab): Promise<Pick<axe.AxeResults, "violations">> {
  await page.evaluate(`${axe.source}; undefined`);
  return page.evaluate(async () => {
    const injected = (globalThis as unknown as { axe: typeof axe }).axe;
    const { violations } = await injected.run({ resultTypes: ["violations"], iframes: false });
    return { violations };
  });
}
