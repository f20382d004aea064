import { isVisible } from "@/lib/visibility";
import { findSeam } from "@/log/seam";
import { advanceSeen, readSeen } from "@/log/seen";
import type { WorkspaceStore } from "./store";

/**
 * Advances the seen cursor while the page is visible and caught up, and places the seam each time that begins.
 * Catching up counts as a return because a machine that wakes from sleep is visible before its socket is back.
 */
export function trackAttention(store: WorkspaceStore, signal: AbortSignal) {
  let wasLooking = false;

  function update() {
    const { sessionId, log, connection } = store.getState();
    const looking = connection === "live" && isVisible();
    const returned = looking && !wasLooking;
    wasLooking = looking;
    if (!looking) return;

    const seam = returned && findSeam(log, readSeen(sessionId));
    advanceSeen(sessionId, log.head);
    if (seam) store.setState({ seam, seamIsNew: true });
  }

  signal.addEventListener("abort", store.subscribe(update));
  document.addEventListener("visibilitychange", update, { signal });
}
