// The steps that only look.

import { undrawn } from "./drawn.ts";
import { clip } from "./faults.ts";
import type { Assertion, Step } from "./protocol.ts";
import { type State, stateOf } from "./state.ts";
import type { Tab } from "./tab.ts";
import { describe, FIELDS, find, findAll } from "./targets.ts";
import { expect, type Look, STEADY_LOOKS } from "./wait.ts";
import { holding } from "./words.ts";

export function assert(tab: Tab, assertion: Assertion, step: Step): Promise<void> {
  const { page } = tab;
  const { value = "", count = 0 } = step;

  /** `wrong` ends the sentence "the target …", unless the target is as it should be. */
  const expectState = (wrong: (state: State) => string | false, kind?: string) =>
    expect(tab, async () => {
      const target = await find(page, step, kind);
      if (typeof target === "string") return target;
      const state = await stateOf(target);
      const problem = state ? wrong(state) : "has gone";
      return problem ? `the ${describe(step)} ${problem}` : undefined;
    });

  /** An empty page would satisfy these, so the app must be drawn, and they must go on holding. */
  const expectSteady = (look: Look) =>
    expect(
      tab,
      async () => (await undrawn(tab)) ?? (tab.awaitedCode.size > 0 ? "the page is still loading" : look()),
      STEADY_LOOKS,
    );

  const expectCount = (wrong: (found: number) => string | false) =>
    expectSteady(async () => {
      const all = await findAll(page, step);
      return typeof all === "string" ? all : wrong(await all.count()) || undefined;
    });

  switch (assertion) {
    case "see":
      return expectState(() => false);
    case "has_text":
      return expectState(({ text }) => !holding(value).test(text) && `reads "${clip(text)}", without "${value}"`);
    case "has_value":
      return expectState(
        ({ values, text }) => !values.includes(value) && `holds "${clip(text)}", not "${value}"`,
        FIELDS,
      );
    case "is_checked":
      return expectState(({ checked }) => !checked && "is not checked");
    case "is_disabled":
      return expectState(({ disabled }) => !disabled && "is enabled");
    case "is_enabled":
      return expectState(({ disabled }) => disabled && "is disabled");
    case "is_focused":
      return expectState(({ focused }) => !focused && "does not have the focus");
    case "not_see":
      return expectCount((found) => found > (step.nth ?? 0) && `the ${describe(step)} is visible`);
    case "count":
      return expectCount((found) => found !== count && `the count of ${describe(step)} is ${found}, not ${count}`);
    case "fits":
      return expectSteady(async () => {
        const width = await page.evaluate(() => (document.scrollingElement ?? document.documentElement).scrollWidth);
        return width > tab.width + 1 ? `the page is ${width} px wide in a window of ${tab.width}` : undefined;
      });
    case "no_errors":
      return expectSteady(async () => (tab.errors.length > 0 ? `the page threw "${tab.errors[0]}"` : undefined));
  }
}
