import type { Job } from "@/log/job";
import { describeSetback } from "@/project/failureWords";
import { useWorkspace } from "../store";

/** Why a job failed. Its next step is given only while nothing has been done since. */
export function Setback({ job }: { job: Job }) {
  const isLatest = useWorkspace(({ log }) => log.jobs.current()?.jobId === job.jobId);
  const setback = describeSetback(job);
  if (!setback) return null;
  return (
    <div className="space-y-1.5 text-small empty:hidden">
      {setback.cause && (
        <p className="rounded-lg bg-bad-wash px-3 py-2">
          <span className="line-clamp-6 wrap-anywhere whitespace-pre-wrap">{setback.cause}</span>
        </p>
      )}
      {isLatest && <p className="font-medium">{setback.next}</p>}
    </div>
  );
}
