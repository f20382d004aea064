// What stands behind a job's outcome: what was tried, what was not, and what the job changed about its own checks.

import { clsx } from "clsx";
import { ChevronDown, CircleDashed, TriangleAlert } from "lucide-react";
import type { Tried } from "@/api/generated";
import type { Job } from "@/log/job";
import { reportTried, type TriedReport } from "@/project/tried";
import { TONE_TEXT } from "@/ui/Badge";
import { Button } from "@/ui/Button";
import { WithCode } from "@/ui/WithCode";
import { Picture } from "../Picture";
import { useExpanded } from "../store";
import { lookOf } from "./Checks";

const SHOWN_WHILE_FOLDED = 4;

interface Props {
  job: Job;
  /** What its fold is remembered by. */
  id: string;
  /** Folds away everything that passed. */
  compact?: boolean;
}

export function Evidence({ job, id, compact }: Props) {
  const report = reportTried(job);
  if (!report && job.caveats.length === 0) return null;
  return (
    <section aria-label="What was tried" className="space-y-2 text-small">
      {job.caveats.map(({ text }) => (
        <p key={text} className="flex gap-2 rounded-lg bg-warn-wash px-3 py-2 text-warn">
          <TriangleAlert className="mt-0.5" />
          <span className="min-w-0 wrap-anywhere whitespace-pre-wrap">
            <WithCode text={text} />
          </span>
        </p>
      ))}
      {report?.gap && (
        <p className="flex gap-2 text-muted">
          <CircleDashed className="mt-0.5" />
          {report.gap}
        </p>
      )}
      {report && <TriedLists report={report} id={id} shown={compact ? 0 : SHOWN_WHILE_FOLDED} />}
    </section>
  );
}

function TriedLists({ report: { flows, pages }, id, shown }: { report: TriedReport; id: string; shown: number }) {
  const [expanded, setExpanded] = useExpanded(id);
  const all = [...flows, ...pages];
  // What failed or was skipped is never folded away, or the rest would pass for the whole.
  const foldable = all.slice(shown).filter(({ outcome }) => outcome === "passed");
  const folds = foldable.length > 1;
  const offer = foldable.length === all.length ? `Show the ${all.length} things tried` : `Show ${foldable.length} more`;
  const isShown = (tried: Tried) => expanded || !folds || !foldable.includes(tried);
  return (
    <>
      <TriedList label="Tried step by step" description="As this flow left the page." list={flows.filter(isShown)} />
      <TriedList label="Pages toured" description="As the tour saw it." list={pages.filter(isShown)} />
      {folds && (
        <Button look="quiet" aria-expanded={expanded} onClick={() => setExpanded(!expanded)} className="-ml-2.5">
          {expanded ? "Show fewer" : offer}
          <ChevronDown className={clsx("size-3.5", expanded && "rotate-180")} />
        </Button>
      )}
    </>
  );
}

function TriedList({ label, description, list }: { label: string; description: string; list: readonly Tried[] }) {
  if (list.length === 0) return null;
  return (
    <div className="space-y-1">
      <p aria-hidden className="text-xs font-medium text-muted">
        {label}
      </p>
      <ul aria-label={label} className="space-y-1.5">
        {list.map(({ title, outcome, picture }, index) => {
          const { tone, icon: Icon, word } = lookOf(outcome);
          return (
            <li key={`${index}:${title}`} className="relative flex items-center gap-2">
              <Icon className={TONE_TEXT[tone]} />
              <p className="min-w-0 flex-1 wrap-anywhere">
                {title}{" "}
                <span className={outcome === "passed" ? "sr-only" : `ml-1 text-xs font-medium ${TONE_TEXT[tone]}`}>
                  {outcome === "absent" ? "skipped" : word}
                </span>
              </p>
              {picture && <Picture image={picture} title={title} description={description} size="small" />}
            </li>
          );
        })}
      </ul>
    </div>
  );
}
