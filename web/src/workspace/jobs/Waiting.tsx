import type { JobWaiting } from "@/api/generated";
import { formatDuration, formatMoment } from "@/lib/format";
import { useNow } from "@/lib/useNow";

export function Waiting({ waiting: { text, retryAt, giveUpAt } }: { waiting: JobWaiting }) {
  const untilRetry = Date.parse(retryAt) - useNow();
  return (
    <section aria-label="Waiting" className="mt-1.5 space-y-1 rounded-lg bg-warn-wash px-3 py-2 text-small text-warn">
      <p className="line-clamp-4 wrap-anywhere">{text}</p>
      <p className="tabular-nums">
        <strong>{untilRetry > 0 ? `Next try in ${formatDuration(untilRetry)}.` : "Trying again…"}</strong> The job waits
        until {formatMoment(giveUpAt)}, and its work is kept either way.
      </p>
    </section>
  );
}
