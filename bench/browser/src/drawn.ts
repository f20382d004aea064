// Whether the app has drawn itself, and has finished reacting to what was last done to it.

import { clip } from "./faults.ts";
import type { Tab } from "./tab.ts";
import { watch } from "./wait.ts";

/** Runs in the page. */
function inspect() {
  const shapes = [...document.querySelectorAll("img, svg, canvas, video, input, textarea, select, button")];
  const text = document.body?.innerText.trim() ?? "";
  const overlay = document.querySelector("vite-error-overlay")?.shadowRoot;
  return {
    origin: location.origin,
    drawn: text !== "" || shapes.some((shape) => shape.checkVisibility()),
    compileError: overlay?.querySelector(".message")?.textContent,
    // Without digits, so that a running clock counts as still.
    outline: `${document.querySelectorAll("*").length} ${text.replace(/\d/g, "")}`,
    moving: document
      .getAnimations()
      .some(({ playState, effect }) => playState === "running" && Number(effect?.getComputedTiming().endTime) <= 3000),
  };
}

/** Why what is on the page is not the app, if it is not. */
export async function undrawn(tab: Tab): Promise<string | undefined> {
  const { origin, drawn, compileError } = await tab.page.evaluate(inspect);
  if (origin !== tab.url.origin) return "the browser has left the app";
  if (compileError) return `the app does not compile: ${clip(compileError)}`;
  if (!drawn) return tab.errors[0] ? `the page is blank after the error "${tab.errors[0]}"` : "the page is blank";
  return undefined;
}

/** Waits until the page has been still for some looks. One that never is may be animated on purpose, and is no fault. */
export async function settle(tab: Tab, looks: number): Promise<void> {
  let last: string | undefined;
  const look = async () => {
    const { outline, moving } = await tab.page.evaluate(inspect);
    const changed = last !== undefined && outline !== last;
    last = outline;
    return changed || moving || tab.awaitedCode.size > 0 || tab.awaitsData ? "moving" : undefined;
  };
  await watch(tab, look, looks);
}
