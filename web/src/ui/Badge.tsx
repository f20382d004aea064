import { clsx } from "clsx";
import type { ReactNode } from "react";

export type Tone = "neutral" | "good" | "warn" | "bad";

export const TONE_TEXT = { neutral: "text-muted", good: "text-good", warn: "text-warn", bad: "text-bad" };
export const TONE_WASH = { neutral: "bg-hover", good: "bg-good-wash", warn: "bg-warn-wash", bad: "bg-bad-wash" };

export function Badge({ tone = "neutral", children }: { tone?: Tone; children: ReactNode }) {
  return (
    <span
      className={clsx(
        "inline-flex h-6 shrink-0 items-center gap-1 rounded-full px-2 text-xs font-medium whitespace-nowrap [&>svg]:size-3.5",
        TONE_TEXT[tone],
        TONE_WASH[tone],
      )}
    >
      {children}
    </span>
  );
}
