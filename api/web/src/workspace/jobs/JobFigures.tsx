import type { Spend } from "@/api/generated";
import { formatDuration, formatSpend } from "@/lib/format";
import { viewOf, type Job } from "@/log/job";

const breakdown = ({ usage }: Spend) =>
  `${usage.inputTokens} in (${usage.cacheReadTokens} from cache), ${usage.outputTokens} out`;

export function JobFigures({ job }: { job: Job }) {
  const { spend, repairSpend, repairs } = viewOf(job);
  const { startedAt, endedAt } = job;
  if (!startedAt) return null;
  return (
    <p className="flex flex-wrap gap-x-3 text-xs/5 text-muted tabular-nums">
      {endedAt && <span>{formatDuration(Date.parse(endedAt) - Date.parse(startedAt))}</span>}
      <span title={breakdown(spend)}>{formatSpend(spend)}</span>
      {repairs > 0 && <span title={breakdown(repairSpend)}>Repairs: {formatSpend(repairSpend)}</span>}
    </p>
  );
}
