import { useMutationState } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { useSessionId } from "../store";

const PATIENCE_MS = 30_000;

/** What has come of the latest resume, unless it has brought a preview or been given up on. */
export function useResuming(running: boolean): { resuming: boolean; refusal: Error | null } {
  const latest = useMutationState({ filters: { mutationKey: ["open", useSessionId()] } }).at(-1);
  const askedAt = latest?.submittedAt ?? 0;
  const error = latest?.error ?? null;
  const [settledAsk, setSettledAsk] = useState(0);
  if (running && settledAsk !== askedAt) setSettledAsk(askedAt);

  // No event says that a resume failed, so after a while the offer comes back.
  useEffect(() => {
    if (error) return;
    const timer = setTimeout(() => setSettledAsk(askedAt), PATIENCE_MS);
    return () => clearTimeout(timer);
  }, [askedAt, error]);

  const unsettled = askedAt > settledAsk;
  return { resuming: unsettled && !error, refusal: unsettled ? error : null };
}
