// Finds the point at which to click a control. Runs in the page.

import type { findControls } from "./controls.ts";

export interface Aim {
  id: string;
  x: number;
  y: number;
}

declare global {
  /** The element that was last aimed at. */
  var siestaTarget: HTMLElement;
}

/** Scrolls an element into view, and gives a point on it that nothing covers. */
export function pointOn(element: HTMLElement): { x: number; y: number } | null {
  // A styled checkbox is hidden, and is pressed by its label.
  for (const part of [element, ...((element as HTMLInputElement).labels ?? [])]) {
    for (const block of ["nearest", "center"] as const) {
      part.scrollIntoView({ block, inline: "nearest", behavior: "instant" });
      const box = [...part.getClientRects()].find(({ width, height }) => width > 1 && height > 1);
      if (!box) break;
      const x = (Math.max(box.left, 0) + Math.min(box.right, window.innerWidth)) / 2;
      const y = (Math.max(box.top, 0) + Math.min(box.bottom, window.innerHeight)) / 2;
      if (part.contains((part.getRootNode() as Document).elementFromPoint(x, y))) return { x, y };
    }
  }
  return null;
}

/** Aims at the first of these controls that is there and is not covered. */
export function aim(find: typeof findControls, locate: typeof pointOn, ids: string[]): Aim | null {
  const found = find();
  for (const id of ids) {
    const element = found.find(({ control }) => control.id === id)?.element;
    const point = element && locate(element);
    if (!element || !point) continue;
    // The tour has one tab, so what would open in another opens in this one.
    if (element.getAttribute("target") === "_blank") element.removeAttribute("target");
    globalThis.siestaTarget = element;
    return { id, ...point };
  }
  return null;
}

/** Aims at the button of the form that was last aimed at. A form without one is submitted by Enter. */
export function aimAtSubmitter(locate: typeof pointOn): { x: number; y: number } | "enter" | null {
  const form = siestaTarget;
  const button = [...form.querySelectorAll<HTMLButtonElement>("button, input")].findLast(
    ({ type }) => type === "submit",
  );
  if (button) return button.disabled ? null : locate(button);
  [...form.querySelectorAll("input")].findLast((input) => input.checkVisibility())?.focus();
  return "enter";
}
