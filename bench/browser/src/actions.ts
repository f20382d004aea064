// The steps that do what a person would with the mouse and the keyboard.

import { errors, type Locator } from "playwright-core";
import { AppFault, clip, summarize } from "./faults.ts";
import type { Action, Step } from "./protocol.ts";
import { type State, stateOf } from "./state.ts";
import type { Tab } from "./tab.ts";
import { describe, FIELDS, find, hasTarget } from "./targets.ts";
import { expect } from "./wait.ts";
import { exactly, holding } from "./words.ts";

const KINDS: Partial<Record<Action, string>> = { fill: FIELDS, select: "select" };

export async function act(tab: Tab, action: Action, step: Step): Promise<void> {
  const value = step.value ?? "";
  if (!hasTarget(step)) return tab.ask(tab.page.keyboard.press(value));

  let ready: { target: Locator; state: State } | undefined;
  await expect(tab, async () => {
    const target = await find(tab.page, step, KINDS[action]);
    if (typeof target === "string") return target;
    const state = await stateOf(target);
    if (!state || state.disabled) return `the ${describe(step)} ${state ? "is disabled" : "has gone"}`;
    if (action === "select" && optionIndex(state, value) < 0) {
      return `the ${describe(step)} offers "${clip(state.options.join(", "))}", without "${value}"`;
    }
    ready = { target, state };
    return undefined;
  });
  if (!ready) return;

  try {
    await tab.ask(perform(action, ready.target, ready.state, value), tab.patienceMs);
  } catch (error) {
    if (error instanceof AppFault || /Unknown key/.test(summarize(error))) throw error;
    // A hang is the better explanation, if there is one.
    await tab.ask(tab.page.title());
    const reason = error instanceof errors.TimeoutError ? "it is covered, read-only or never still" : summarize(error);
    throw new AppFault(`the ${describe(step)} could not be used: ${reason}`);
  }
}

function optionIndex({ options }: State, label: string): number {
  const exact = options.findIndex((option) => exactly(label).test(option));
  return exact >= 0 ? exact : options.findIndex((option) => holding(label).test(option));
}

async function perform(action: Action, target: Locator, state: State, value: string): Promise<unknown> {
  switch (action) {
    case "click":
      return click(target, state);
    case "check":
    case "uncheck":
      // Not Playwright's own, which fails when ticking a box takes it out of the list.
      return state.checked === (action === "check") || click(target, state);
    case "fill":
      return target.fill(value);
    case "select":
      return target.selectOption({ index: optionIndex(state, value) });
    case "press":
      return target.press(value);
  }
}

async function click(target: Locator, { drawnByLabel }: State): Promise<void> {
  if (!drawnByLabel) return target.click();
  const label = await target.evaluateHandle((input: HTMLInputElement) => input.labels?.[0] ?? input);
  await label.click();
}
