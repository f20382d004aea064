import { ChevronDown } from "lucide-react";
import { useMemo, useState } from "react";
import { useLocation } from "wouter";
import { useShallow } from "zustand/shallow";
import { exportUrl } from "@/api/routes";
import { count } from "@/lib/format";
import { titleOf, type Job } from "@/log/job";
import { sumSpend } from "@/log/spend";
import { timelineOf, type Step } from "@/log/timeline";
import { jobStatus } from "@/project/status";
import { Button } from "@/ui/Button";
import { Menu, MenuChoices } from "@/ui/Menu";
import { Loading, Placeholder } from "@/ui/Placeholder";
import { placeHref, usePlace, WHOLE_LEDGER } from "../place";
import { useCurrentJob, useSessionId, useWorkspace } from "../store";
import { describeSpend } from "./describe";
import { StepDialog } from "./StepDialog";
import { StepList } from "./StepList";

const LEDGER_TITLE = "The whole ledger";

export default function InspectorView() {
  const [, navigate] = useLocation();
  const place = usePlace();
  const loaded = useWorkspace((state) => state.loaded);
  const jobs = useWorkspace(useShallow(({ log }) => log.jobs.all()));
  const current = useCurrentJob();
  const job = place.job ? jobs.find(({ jobId }) => jobId === place.job) : current;
  if (!loaded) return <Loading />;

  const choices = jobs
    .toReversed()
    .map((each) => ({ value: each.jobId, label: titleOf(each).slice(0, 80), hint: jobStatus(each).label }));
  const title = job ? titleOf(job) : LEDGER_TITLE;
  const trigger = (
    <Button look="quiet" aria-label={`Showing: ${title.slice(0, 80)}`} className="min-w-0 shrink!">
      <span className="truncate text-ink">{title}</span>
      <ChevronDown className="size-3.5" />
    </Button>
  );
  return (
    <section aria-label="Inspector" className="flex h-full flex-col">
      <div className="flex h-12 shrink-0 items-center border-b px-2">
        <Menu align="start" trigger={trigger}>
          <MenuChoices
            label="Show"
            value={job?.jobId ?? WHOLE_LEDGER}
            choices={[{ value: WHOLE_LEDGER, label: LEDGER_TITLE, hint: "Every event, as it was logged" }, ...choices]}
            onChange={(next) => navigate(placeHref({ view: "inspector", job: next }))}
          />
        </Menu>
      </div>
      {job ? <Timeline key={job.jobId} job={job} /> : <Ledger />}
    </section>
  );
}

const TOTALS = "flex flex-wrap justify-between gap-x-4 border-b px-4 py-2 text-xs/5 text-muted tabular-nums";

function Timeline({ job }: { job: Job }) {
  const log = useWorkspace((state) => state.log);
  const through = useWorkspace(({ head }) => job.endedSeq ?? head);
  const steps = useMemo(() => timelineOf(log, job, through), [log, job, through]);
  const countOf = (type: string) => steps.filter(({ event }) => event.type === type).length;
  return (
    <>
      <p className={TOTALS}>
        <span>
          {count(countOf("model.call"), "model call")}, {count(countOf("tool.call"), "tool call")}
        </span>
        {job.model && <span>{describeSpend(sumSpend(job.turns.map((turn) => turn.spend)))}</span>}
      </p>
      <Steps label="Timeline" length={steps.length} stepAt={(index) => steps[index]} />
    </>
  );
}

function Ledger() {
  const sessionId = useSessionId();
  const [log, head] = [useWorkspace((state) => state.log), useWorkspace((state) => state.head)];
  if (head === 0)
    return <Placeholder title="Nothing logged yet" text="Everything that happens here becomes an event." />;

  function stepAt(index: number) {
    const event = log.at(index + 1);
    return event && { event };
  }

  return (
    <>
      <p className={TOTALS}>
        <span>{count(head, "event")}</span>
        <a href={exportUrl(sessionId, "ledger")} download className="link">
          Download
        </a>
      </p>
      <Steps label="Ledger" length={head} stepAt={stepAt} />
    </>
  );
}

function Steps(list: { label: string; length: number; stepAt: (index: number) => Step | undefined }) {
  // An index, so that an open step shows its outcome when that comes.
  const [opened, setOpened] = useState<number | null>(null);
  const step = opened === null ? undefined : list.stepAt(opened);
  return (
    <>
      <StepList {...list} onOpen={setOpened} />
      {step && <StepDialog step={step} onClose={() => setOpened(null)} />}
    </>
  );
}
