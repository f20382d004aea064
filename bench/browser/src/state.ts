// Reads an element without waiting for it, so that a silent page always means a hung one.

import type { Locator } from "playwright-core";

export type State = NonNullable<Awaited<ReturnType<typeof stateOf>>>;

/** Nothing if it has just gone. */
export function stateOf(target: Locator) {
  return target.evaluateAll(([element]) => {
    if (!element) return undefined;
    const text = element instanceof HTMLElement ? element.innerText : element.textContent;
    const option = element instanceof HTMLSelectElement ? element.selectedOptions[0] : undefined;
    const typed =
      element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement ? element.value : undefined;
    const { width, height } = element.getBoundingClientRect();
    return {
      text: option?.label ?? typed ?? text,
      values: option ? [option.label, option.value] : [typed ?? text],
      options: element instanceof HTMLSelectElement ? [...element.options].map(({ label }) => label) : [],
      checked: element.matches(":checked, [aria-checked=true], [aria-pressed=true]"),
      disabled: element.matches(":disabled") || element.closest("[aria-disabled=true]") !== null,
      focused: element.matches(":focus"),
      /** A native control that is kept for screen readers, while its label is drawn in its place. */
      drawnByLabel: element instanceof HTMLInputElement && Boolean(element.labels?.length) && width * height <= 1,
    };
  });
}
