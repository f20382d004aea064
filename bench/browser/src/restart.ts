// Restarts the app under its visitors, who keep their cookies and storage.

import { settle } from "./drawn.ts";
import { AppFault, clip } from "./faults.ts";
import { addressOf, goto } from "./navigate.ts";
import { askForRestart } from "./runner.ts";
import type { Tab } from "./tab.ts";
import { STEADY_LOOKS } from "./wait.ts";

export async function restart(tabs: Tab[]): Promise<void> {
  const addresses = new Map<Tab, string>();
  for (const tab of tabs) {
    await settle(tab, STEADY_LOOKS);
    addresses.set(tab, addressOf(tab));
    // A page that stayed open would be reloaded by the dev server, at a moment that no step could foresee.
    await tab.ask(tab.page.goto("about:blank", { timeout: 0 }), tab.patienceMs);
  }
  const { passed, detail } = await askForRestart();
  if (!passed) throw new AppFault(`the app did not come back: ${clip(detail, 4000)}`);
  for (const [tab, address] of addresses) await goto(tab, address);
}
