// Runs one check, from new profiles to a verdict.

import { act } from "./actions.ts";
import { assert } from "./assertions.ts";
import { audit } from "./audit.ts";
import { advance } from "./clock.ts";
import { settle } from "./drawn.ts";
import { AppFault } from "./faults.ts";
import { addressOf, back, goto, reload } from "./navigate.ts";
import type { NewTab } from "./profile.ts";
import type { Check, Step, Verdict } from "./protocol.ts";
import { restart } from "./restart.ts";
import { Visitors } from "./visitors.ts";
import { STEADY_LOOKS } from "./wait.ts";

export async function runCheck(newTab: NewTab, { steps = [], axe }: Check): Promise<Verdict> {
  const visitors = new Visitors(newTab);
  let stage = "Opening the app";
  try {
    await visitors.switchTo(1);
    for (const [index, step] of steps.entries()) {
      stage = `Step ${index + 1} (${step.do})`;
      await runStep(visitors, step);
    }
    stage = "The accessibility audit";
    if (axe) await audit(visitors.current);
    return { passed: true, detail: "" };
  } catch (error) {
    if (!(error instanceof AppFault)) throw error;
    return { passed: false, detail: `${stage} failed: ${error.message}.` };
  }
}

async function runStep(visitors: Visitors, step: Step): Promise<void> {
  const tab = visitors.current;
  switch (step.do) {
    case "click":
    case "check":
    case "uncheck":
    case "fill":
    case "select":
    case "press":
      await act(tab, step.do, step);
      return settle(tab, 2);
    case "goto":
    case "reload":
    case "back":
      // A person is not instant either, and an app may save a moment after a change.
      await settle(tab, STEADY_LOOKS);
      if (step.do === "goto") return goto(tab, step.value ?? "/");
      return step.do === "reload" ? reload(tab) : back(tab);
    case "advance":
      await advance(tab, step.count ?? 0);
      return settle(tab, 2);
    case "visitor":
      return visitors.switchTo(step.count ?? 1);
    case "follow":
      return goto(tab, addressOf(visitors.tabOf(step.count ?? 1)));
    case "restart":
      return restart(visitors.tabs);
    default:
      return assert(tab, step.do, step);
  }
}
