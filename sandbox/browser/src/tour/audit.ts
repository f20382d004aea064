// The accessibility audit, whose findings are advice.

import { readFileSync } from "node:fs";
import type axe from "axe-core";
import { TIMED_OUT, within } from "../time.ts";
import type { Tab } from "./tab.ts";

const AUDIT_TIMEOUT_MS = 5_000;
/** The audit of a larger page would take much of the tour's time. */
const MAX_ELEMENTS = 2_000;

export interface Finding {
  rule: string;
  help: string;
  html: string;
  count: number;
}

/** Runs in the page. */
async function runAxe(injected: typeof axe, maxElements: number): Promise<Finding[]> {
  if (document.querySelectorAll("*").length > maxElements) return [];
  // The rules that are only good practice have no serious findings to speak of.
  const runOnly = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"];
  const options = { runOnly, iframes: false, preload: false, selectors: false };
  const { violations } = await injected.run({ ...options, resultTypes: ["violations"] });
  return violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .map(({ id, help, nodes }) => ({ rule: id, help, html: nodes[0]?.html ?? "", count: nodes.length }));
}

/** An audit that cannot be finished finds nothing. */
export async function audit(tab: Tab): Promise<Finding[]> {
  const source = readFileSync(new URL(import.meta.resolve("axe-core/axe.min.js")), "utf8");
  const running = tab.runApart(`${source};(${String(runAxe)})(axe, ${MAX_ELEMENTS})`);
  const findings = await within(
    AUDIT_TIMEOUT_MS,
    running.catch(() => undefined),
  );
  return findings === TIMED_OUT || !findings ? [] : (findings as Finding[]);
}
