import type { ReactNode } from "react";
import type { JobWaiting } from "@/api/generated";
import { count, formatDuration, formatMoment } from "@/lib/format";
import { useNow } from "@/lib/useNow";
import { runningTurn, type Job } from "@/log/job";
import { modelName } from "@/models/state";
import { useWorkspace } from "../store";

/** A model that writes a long file logs nothing meanwhile, so a shorter silence is no news. */
const LONG_SILENCE_MS = 60_000;

/** What a job that gets nowhere is waiting for, since when, and what comes next. */
export function Waiting({ job }: { job: Job }) {
  if (job.outcome || job.paused || job.cancelRequested) return null;
  if (job.waiting) return <Outage waiting={job.waiting} />;
  const call = runningTurn(job)?.openCall;
  return call ? <SlowCall model={call.model} /> : null;
}

function Outage({ waiting: { text, retryAt, giveUpAt } }: { waiting: JobWaiting }) {
  const now = useNow();
  const since = useWorkspace(({ log }) => log.stall.failingSince);
  const untilRetry = Date.parse(retryAt) - now;
  return (
    <Note>
      <p className="line-clamp-4">{text}</p>
      <p>
        <strong>{untilRetry > 0 ? `Next try in ${formatDuration(untilRetry)}.` : "Trying again…"}</strong>{" "}
        {since && `It has waited ${formatDuration(now - Date.parse(since))}. `}The job waits until{" "}
        {formatMoment(giveUpAt)}, and its work is kept either way.
      </p>
    </Note>
  );
}

function SlowCall({ model }: { model: string }) {
  const now = useNow();
  const { quietSince, failingSince, failedCalls } = useWorkspace(({ log }) => log.stall);
  const quietMs = quietSince ? now - Date.parse(quietSince) : 0;
  const isSilent = quietMs >= LONG_SILENCE_MS;
  if (!isSilent && failedCalls === 0) return null;
  return (
    <Note>
      {failedCalls > 0 && failingSince && (
        <p>
          <strong>Asking {modelName(model)} again</strong>, after {count(failedCalls, "failed call")} in{" "}
          {formatDuration(now - Date.parse(failingSince))}.
        </p>
      )}
      {isSilent && (
        <>
          <p>
            <strong>
              Nothing new from {modelName(model)} for {formatDuration(quietMs)}.
            </strong>{" "}
            It may be writing something long, or it may be stuck.
          </p>
          <p>If it stays silent, Siesta asks again by itself. You can also stop, and continue with another model.</p>
        </>
      )}
    </Note>
  );
}

function Note({ children }: { children: ReactNode }) {
  return (
    <section
      aria-label="Waiting"
      className="mt-1.5 space-y-1 rounded-lg bg-warn-wash px-3 py-2 text-small wrap-anywhere text-warn tabular-nums"
    >
      {children}
    </section>
  );
}
