import { Check, Minus, X } from "lucide-react";
import type { CheckResult } from "@/api/generated";
import { TONE_TEXT } from "@/ui/Badge";
import { Output } from "@/ui/Output";

const LOOKS = {
  passed: { tone: "good", icon: Check },
  failed: { tone: "bad", icon: X },
  absent: { tone: "neutral", icon: Minus },
} as const;

export function CheckList({ checks }: { checks: readonly CheckResult[] }) {
  return (
    <ul aria-label="Checks" className="flex flex-wrap gap-x-3 gap-y-1 text-xs font-medium">
      {checks.map(({ name, outcome }) => {
        const { tone, icon: Icon } = LOOKS[outcome] ?? LOOKS.absent;
        return (
          <li
            key={name}
            title={`${name}: ${outcome}`}
            className={`relative flex items-center gap-1 ${TONE_TEXT[tone]}`}
          >
            <Icon className="size-3.5" />
            {name}
            <span className="sr-only"> {outcome}</span>
          </li>
        );
      })}
    </ul>
  );
}

export function CheckOutputs({ checks }: { checks: readonly CheckResult[] }) {
  return checks.map(({ name, outcome, output }) => (
    <div key={name} className="space-y-1">
      {checks.length > 1 && (
        <p className="text-xs text-muted">
          {name}: {outcome}
        </p>
      )}
      {output.trim() && <Output label={`Output of ${name}`} text={output} />}
    </div>
  ));
}
