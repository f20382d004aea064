import { useMutationState } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { useSessionId } from "../store";

const PATIENCE_MS = 30_000;

/** Whether a resume has been asked for, and has neither brought a preview nor been given up on. */
export function useResuming(running: boolean): boolean {
  const latest = useMutationState({ filters: { mutationKey: ["open", useSessionId()] } }).at(-1);
  const askedAt = latest && latest.status !== "error" ? latest.submittedAt : 0;
  const [settledAsk, setSettledAsk] = useState(0);
  if (running && settledAsk !== askedAt) setSettledAsk(askedAt);

  // No event says that a resume failed, so after a while the offer comes back.
  useEffect(() => {
    const timer = setTimeout(() => setSettledAsk(askedAt), PATIENCE_MS);
    return () => clearTimeout(timer);
  }, [askedAt]);

  return askedAt > settledAsk;
}
