// The seen cursor: how far a person has looked, per browser and session. Tabs share it.

import type { Seq, SessionId } from "@/api/generated";

const storageKey = (sessionId: SessionId) => `siesta:seen:${sessionId}`;

/** `null` if the session has never been opened here. */
export function readSeen(sessionId: SessionId): Seq | null {
  try {
    const stored = localStorage.getItem(storageKey(sessionId));
    return stored !== null && /^\d+$/.test(stored) ? Number(stored) : null;
  } catch {
    return null;
  }
}

export function advanceSeen(sessionId: SessionId, seq: Seq) {
  if (seq <= (readSeen(sessionId) ?? -1)) return;
  try {
    localStorage.setItem(storageKey(sessionId), String(seq));
  } catch {
    // Storage may be full or forbidden. All that is lost is the seam.
  }
}
