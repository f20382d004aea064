import type { FileDiff } from "@/api/generated";
import { countLines } from "./patch";

export function LineCounts({ changes }: { changes: readonly FileDiff[] }) {
  const counts = changes.map(({ diff }) => countLines(diff));
  const added = counts.reduce((sum, lines) => sum + lines.added, 0);
  const removed = counts.reduce((sum, lines) => sum + lines.removed, 0);
  return (
    <span className="flex shrink-0 gap-1.5 text-xs tabular-nums">
      {added > 0 && <span className="text-good">+{added}</span>}
      {removed > 0 && <span className="text-bad">−{removed}</span>}
    </span>
  );
}
