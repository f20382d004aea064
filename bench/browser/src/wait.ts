// Waiting for facts. Waits are counted in looks as well as in time, so that they stretch when the machine is slow.

import { setTimeout as sleep } from "node:timers/promises";
import { errors } from "playwright-core";
import { AppFault } from "./faults.ts";
import type { Tab } from "./tab.ts";

export const LOOK_INTERVAL_MS = 50;
const FEWEST_LOOKS = 20;
/** How many looks in a row make an absence believable. */
export const STEADY_LOOKS = 10;

/** Says what is wrong, or nothing if the fact holds. */
export type Look = () => Promise<string | undefined>;

/** The page or the element changed under a question, which can be asked again. */
export function isPassing(error: unknown): boolean {
  return (
    error instanceof errors.TimeoutError ||
    /context was destroyed|navigat(ing|ed)|not attached/i.test(`${error as Error}`)
  );
}

/** Returns what was still wrong when the time ran out, or nothing once the fact has held for `streak` looks in a row. */
export async function watch(tab: Tab, look: Look, streak = 1): Promise<string | undefined> {
  const began = performance.now();
  let quietSince = began;
  for (let looks = 1, held = 0; ; looks++) {
    const problem = await tab.ask(look()).catch((error: unknown) => {
      if (isPassing(error)) return "the page kept changing";
      throw error;
    });
    held = problem === undefined ? held + 1 : 0;
    if (held >= streak) return undefined;
    const now = performance.now();
    // Time that goes on fetching code is the server's, not the app's.
    if (tab.awaitedCode.size > 0 && now - began < tab.patienceMs) quietSince = now;
    if (problem !== undefined && looks >= FEWEST_LOOKS && now - quietSince > tab.stepMs) return problem;
    await sleep(LOOK_INTERVAL_MS);
  }
}

export async function expect(tab: Tab, look: Look, streak = 1): Promise<void> {
  const problem = await watch(tab, look, streak);
  if (problem !== undefined) throw new AppFault(problem);
}
