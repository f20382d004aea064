import type { Spend } from "@/api/generated";
import { formatDuration, formatSpend } from "@/lib/format";
import { viewOf, type Job } from "@/log/job";
import { sumSpend } from "@/log/spend";

const breakdown = ({ usage }: Spend) =>
  `${usage.inputTokens} in (${usage.cacheReadTokens} from cache), ${usage.outputTokens} out`;

export function JobFigures({ job }: { job: Job }) {
  const { spend, repairSpend } = viewOf(job);
  const { startedAt, endedAt } = job;
  if (!startedAt) return null;
  const total = sumSpend([spend, repairSpend]);
  const [spent, spentOnRepairs] = [formatSpend(total), formatSpend(repairSpend)];
  return (
    <p className="flex flex-wrap gap-x-3 text-xs/5 text-muted tabular-nums empty:hidden">
      {endedAt && <span>{formatDuration(Date.parse(endedAt) - Date.parse(startedAt))}</span>}
      {spent && <span title={breakdown(total)}>{spentOnRepairs ? `In all: ${spent}` : spent}</span>}
      {spentOnRepairs && <span title={breakdown(repairSpend)}>Of that, repairs: {spentOnRepairs}</span>}
    </p>
  );
}
