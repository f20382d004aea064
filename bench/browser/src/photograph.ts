import { settle } from "./drawn.ts";
import { AppFault } from "./faults.ts";
import { goto } from "./navigate.ts";
import type { Tab } from "./tab.ts";
import { STEADY_LOOKS } from "./wait.ts";

const TALLEST = 2000;

/** False if the app hangs, and so gives no picture. A blank or broken page is photographed as it is. */
export async function photograph(tab: Tab, page: string, path: string): Promise<boolean> {
  try {
    await goto(tab, page).catch((error: unknown) => {
      if (!(error instanceof AppFault) || tab.isDead) throw error;
    });
    await settle(tab, STEADY_LOOKS);
    const clip = { x: 0, y: 0, width: tab.width, height: TALLEST };
    await tab.ask(
      tab.page.screenshot({ path, clip, fullPage: true, animations: "disabled", timeout: 0 }),
      tab.patienceMs,
    );
    return true;
  } catch (error) {
    if (error instanceof AppFault) return false;
    throw error;
  }
}
