import { CircleCheck, CircleX } from "lucide-react";
import type { ReviewCompleted } from "@/api/generated";
import { describeFindings } from "@/project/planWords";

export function Findings({ review, mended = false }: { review: ReviewCompleted; mended?: boolean }) {
  return (
    <div className="space-y-1 text-small">
      <p>{describeFindings(review)}</p>
      <ul className="space-y-1 empty:hidden">
        {review.failedFlows.map((title, index) => (
          <li key={index} className="flex gap-2">
            {mended ? <CircleCheck className="mt-0.5 text-good" /> : <CircleX className="mt-0.5 text-bad" />}
            <span className="min-w-0 wrap-anywhere">
              {title} {mended && <span className="ml-1 text-xs font-medium text-good">mended</span>}
            </span>
          </li>
        ))}
      </ul>
    </div>
  );
}
