import { Check, Lightbulb, Minus, TriangleAlert, X } from "lucide-react";
import type { CheckOutcome, CheckResult } from "@/api/generated";
import { describeCheck, isWorthShowing } from "@/project/checks";
import { TONE_TEXT } from "@/ui/Badge";
import { Output } from "@/ui/Output";
import { Picture } from "../Picture";

const LOOKS = {
  passed: { tone: "good", icon: Check, word: "passed" },
  failed: { tone: "bad", icon: X, word: "failed" },
  absent: { tone: "neutral", icon: Minus, word: "not run" },
} as const;

export const lookOf = (outcome: CheckOutcome) => LOOKS[outcome] ?? LOOKS.absent;

const OLD_FAILURE = { tone: "warn", icon: TriangleAlert, word: "failed, as it did at import" } as const;

const lookOfCheck = ({ outcome, isOldFailure }: CheckResult) => (isOldFailure ? OLD_FAILURE : lookOf(outcome));

export function CheckList({ checks }: { checks: readonly CheckResult[] }) {
  return (
    <ul aria-label="Checks" className="flex flex-wrap gap-x-3 gap-y-1 text-xs font-medium">
      {checks.filter(isWorthShowing).map((check) => {
        const { name } = check;
        const { tone, icon: Icon, word } = lookOfCheck(check);
        const { label, meaning } = describeCheck(name, checks);
        return (
          <li
            key={name}
            title={`${meaning}: ${word}`}
            className={`relative flex items-center gap-1 ${TONE_TEXT[tone]}`}
          >
            <Icon className="size-3.5" />
            {label}
            <span className="sr-only"> {word}</span>
          </li>
        );
      })}
    </ul>
  );
}

interface OutputsProps {
  checks: readonly CheckResult[];
  /** Those of them to give the output of. */
  shown?: readonly CheckResult[];
}

export function CheckOutputs({ checks, shown = checks }: OutputsProps) {
  return shown.filter(isWorthShowing).map((check) => {
    const { name, output, picture } = check;
    const { label, title } = describeCheck(name, checks);
    return (
      <div key={name} className="space-y-1.5">
        {shown.length > 1 && (
          <p className="text-xs text-muted">
            {label}: {lookOfCheck(check).word}
          </p>
        )}
        {picture && (
          <Picture image={picture} title={`The ${title} failed`} description="The page at that moment." size="large" />
        )}
        {output.trim() && <Output label={`Output of the ${title}`} text={output} />}
      </div>
    );
  });
}

export function Advice({ checks }: { checks: readonly CheckResult[] }) {
  const advice = [...new Set(checks.flatMap((check) => check.advice ?? []))];
  if (advice.length === 0) return null;
  return (
    <div className="space-y-1 border-t py-2 text-small text-muted">
      <p className="flex items-center gap-2 font-medium text-ink">
        <Lightbulb className="text-warn" />
        Worth mending, though it fails nothing
      </p>
      <ul aria-label="Advice" className="list-disc space-y-0.5 pl-6 wrap-anywhere">
        {advice.map((sentence) => (
          <li key={sentence}>{sentence}</li>
        ))}
      </ul>
    </div>
  );
}
