import { formatSpend } from "@/lib/format";
import type { Job } from "@/log/job";
import type { Turn } from "@/log/turn";
import { failedCheckTitle, isBar } from "@/project/checks";
import { TONE_TEXT, type Tone } from "@/ui/Badge";
import { Disclosure } from "@/ui/Disclosure";
import { CheckList, CheckOutputs } from "./Checks";

/** The checks of a job. If it was repaired, those of every attempt, oldest first. */
export function Attempts({ job }: { job: Job }) {
  const { turns, isReview } = job;
  if (turns.length < 2) return turns[0] && <TurnChecks turn={turns[0]} />;
  const firstName = isReview ? "Second look" : "First attempt";
  return (
    <ol aria-label="Attempts" className="space-y-2 border-l-2 pl-3">
      {turns.map((turn, repair) => {
        const { words, tone } = describeAttempt(turn, job);
        return (
          <li key={repair} className="space-y-1">
            <p className="flex flex-wrap items-baseline gap-x-2 text-small">
              <span className="font-semibold">{repair === 0 ? firstName : `Repair ${repair}`}</span>{" "}
              <span className={`mr-auto ${TONE_TEXT[tone]}`}>{words}</span>{" "}
              <span className="text-xs text-muted tabular-nums">{formatSpend(turn.spend)}</span>
            </p>
            <TurnChecks turn={turn} />
          </li>
        );
      })}
    </ol>
  );
}

function describeAttempt({ checks, failure }: Turn, job: Job): { words: string; tone: Tone } {
  if (checks?.some(isBar)) return { words: `The ${failedCheckTitle(checks)} failed`, tone: "bad" };
  if (checks?.some(({ outcome }) => outcome === "passed")) return { words: "The checks passed", tone: "good" };
  if (failure?.reason === "cancelled") return { words: "Stopped", tone: "neutral" };
  if (failure) return { words: "Not finished", tone: "bad" };
  return { words: job.outcome ? "Not checked" : "Under way", tone: "neutral" };
}

function TurnChecks({ turn: { checks } }: { turn: Turn }) {
  if (!checks?.length) return null;
  const failed = checks.filter(isBar);
  return (
    <div className="space-y-1">
      <CheckList checks={checks} />
      <div className="-mx-2">
        <Disclosure summary={failed.length > 0 ? "What went wrong" : "Output of the checks"}>
          <CheckOutputs checks={checks} shown={failed.length > 0 ? failed : checks} />
        </Disclosure>
      </div>
    </div>
  );
}
