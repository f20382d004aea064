import { useVirtualizer } from "@tanstack/react-virtual";
import { clsx } from "clsx";
import { useRef } from "react";
import { formatStepTime } from "@/lib/format";
import type { Step } from "@/log/timeline";
import { jobStatus } from "@/project/status";
import { useWorkspace } from "../store";
import { describeSpend, gistOf, millisecondsIn, spendIn, troubleIn } from "./describe";

const TYPICAL_ROW_PX = 33;
const EFFECTS = new Set(["model.call", "tool.call", "verification.started"]);
const FAULTS = new Set(["Failed", "Lost"]);
const clock = new Intl.DateTimeFormat("en", { timeStyle: "medium", hour12: false });

interface Props {
  label: string;
  length: number;
  stepAt: (index: number) => Step | undefined;
  onOpen: (index: number) => void;
}

export function StepList({ label, length, stepAt, onOpen }: Props) {
  const scroller = useRef<HTMLDivElement>(null);
  const list = useVirtualizer({
    count: length,
    getScrollElement: () => scroller.current,
    estimateSize: () => TYPICAL_ROW_PX,
    overscan: 12,
  });
  return (
    <div ref={scroller} className="@container min-h-0 flex-1 overflow-y-auto">
      <ol aria-label={label} className="relative" style={{ height: list.getTotalSize() }}>
        {list.getVirtualItems().map(({ key, index, start }) => {
          const step = stepAt(index);
          return (
            <li
              key={key}
              ref={list.measureElement}
              data-index={index}
              aria-setsize={length}
              aria-posinset={index + 1}
              className="absolute inset-x-0 border-b"
              style={{ top: start }}
            >
              {step && <StepRow step={step} onOpen={() => onOpen(index)} />}
            </li>
          );
        })}
      </ol>
    </div>
  );
}

function StepRow({ step, onOpen }: { step: Step; onOpen: () => void }) {
  const { event, outcome } = step;
  const [trouble, spend, milliseconds] = [troubleIn(step), spendIn(step), millisecondsIn(step)];
  // The log says `unverified` of a publication or an answer too, which would be read as a verdict on the app.
  const endedJob = useWorkspace(({ log }) =>
    event.type === "job.completed" ? log.jobs.get(event.payload.jobId) : null,
  );
  const gist = endedJob
    ? jobStatus(endedJob).label
    : gistOf(outcome?.type === "verification.completed" ? outcome : event);
  return (
    <button
      type="button"
      aria-haspopup="dialog"
      onClick={onOpen}
      className="grid w-full grid-cols-[2.25rem_1fr_auto] gap-x-3 py-1.5 pr-4 pl-1 text-left text-xs/5 text-muted tabular-nums -outline-offset-2 hover:bg-hover @xl:grid-cols-[2.75rem_3.5rem_10.5rem_1fr_auto]"
    >
      <span className="text-right">{event.seq}</span>
      <time dateTime={event.createdAt} className="@max-xl:hidden">
        {clock.format(Date.parse(event.createdAt))}
      </time>
      <code className={clsx("truncate", EFFECTS.has(event.type) && "font-semibold text-ink")}>{event.type}</code>
      <span className="min-w-0 @max-xl:order-last @max-xl:col-span-2 @max-xl:col-start-2">
        <span className="block truncate text-ink">{gist}</span>
        {spend && <span className="block">{describeSpend(spend)}</span>}
      </span>
      <span className="flex gap-2">
        {trouble && <span className={clsx("font-medium", FAULTS.has(trouble) && "text-bad")}>{trouble}</span>}
        {milliseconds !== null && formatStepTime(milliseconds)}
      </span>
    </button>
  );
}
