import { ScanEye } from "lucide-react";
import type { ItemOf } from "@/log/items";
import { Markdown } from "@/ui/Markdown";
import { Findings } from "../review/Findings";

export function Review({ item: { review } }: { item: ItemOf<"review"> }) {
  return (
    <div className="py-2">
      <article aria-label="Second look" className="space-y-2.5 rounded-xl border bg-card p-3.5 shadow-rest">
        <h2 className="flex items-center gap-2 font-semibold">
          <ScanEye className="text-muted" />
          What the second look found
        </h2>
        <Markdown text={review.report} />
        <div className="border-t pt-2.5">
          <Findings review={review} />
        </div>
      </article>
    </div>
  );
}
