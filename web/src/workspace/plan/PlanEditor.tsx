import { useMutation } from "@tanstack/react-query";
import { ArrowDown, ArrowUp, Plus, Trash2 } from "lucide-react";
import { useState, type ReactNode, type SubmitEvent } from "react";
import TextareaAutosize from "react-textarea-autosize";
import type { PlanChanges } from "@/api/generated";
import { api } from "@/api/routes";
import { createKept } from "@/composer/kept";
import { jobsOf, MAX_MILESTONES, viewOfPlan, type Plan } from "@/log/plan";
import { describeBudget } from "@/project/planWords";
import { Button, IconButton } from "@/ui/Button";
import { Dialog } from "@/ui/Dialog";
import { Field, FormError } from "@/ui/Field";
import { useSessionId } from "../store";
import { blankMilestone, changesIn, draftOf, isLocked, type Draft, type DraftMilestone } from "./draft";
import { MilestoneMark } from "./MilestoneList";

const NOT_AN_AMOUNT = "The cap is a number of dollars above zero, such as 12.50.";

const unsaved = createKept<Draft>("plan-edit", "shared");

export function PlanEditor({ plan, onClose }: { plan: Plan; onClose: () => void }) {
  const sessionId = useSessionId();
  const view = viewOfPlan(plan);
  // A branch shares its source's plan id.
  const name = `${sessionId}:${plan.planId}`;
  const [untouched, setUntouched] = useState(() => draftOf(view));
  const changed = unsaved.useValue(name);
  const draft = changed ?? untouched;
  const setDraft = (next: Draft | undefined) => unsaved.set(name, next);
  const [isUnderReview] = useState(() => jobsOf(plan).some((job) => job.isReview));
  const [unreadable, setUnreadable] = useState(false);
  const edit = useMutation({
    mutationFn: (changes: PlanChanges) => api.editPlan(sessionId, changes),
    meta: { showsOwnError: true },
    onSuccess: finish,
  });

  function finish() {
    setDraft(undefined);
    onClose();
  }

  function save(event: SubmitEvent) {
    event.preventDefault();
    const changes = changesIn(draft);
    setUnreadable(changes === null);
    if (changes === null) return;
    if (Object.keys(changes).length === 0) finish();
    else edit.mutate(changes);
  }

  function startAfresh() {
    setUntouched(draftOf(view));
    setDraft(undefined);
    edit.reset();
  }

  return (
    <Dialog title="Edit the plan" description="What is built, or being built, stays as it is." onClose={onClose}>
      <form className="grid gap-4" onSubmit={save}>
        {isUnderReview ? (
          <p>Every milestone is built, so only the cap can change. Ask for more in a new message.</p>
        ) : (
          <Milestones list={draft.milestones} onChange={(milestones) => setDraft({ ...draft, milestones })} />
        )}
        <Field
          label="Spending cap ($)"
          hint={`The plan pauses when it reaches this. So far: ${describeBudget(view)}.`}
          inputMode="decimal"
          value={draft.cap}
          onChange={(event) => setDraft({ ...draft, cap: event.target.value })}
        />
        <FormError message={unreadable ? NOT_AN_AMOUNT : edit.error?.message} />
        <div className="flex flex-wrap justify-end gap-2">
          {changed && (
            <Button size="large" onClick={startAfresh}>
              Drop my changes
            </Button>
          )}
          <Button type="submit" look="primary" size="large" busy={edit.isPending}>
            Save
          </Button>
        </div>
      </form>
    </Dialog>
  );
}

interface ListProps {
  list: readonly DraftMilestone[];
  onChange: (list: readonly DraftMilestone[]) => void;
}

function Milestones({ list, onChange }: ListProps) {
  const isFree = (index: number) => index in list && !isLocked(list[index]);
  const move = (from: number, to: number) =>
    onChange(list.toSpliced(from, 1).toSpliced(to, 0, ...list.slice(from, from + 1)));
  return (
    <div className="space-y-3">
      <ol aria-label="Milestones" className="divide-y *:py-3 *:first:pt-0 *:last:pb-0">
        {list.map((milestone, index) => (
          <Row
            key={milestone.key}
            milestone={milestone}
            number={index + 1}
            onChange={(changed) => onChange(list.with(index, changed))}
          >
            <IconButton
              label="Move up"
              icon={ArrowUp}
              disabled={!isFree(index - 1)}
              onClick={() => move(index, index - 1)}
            />
            <IconButton
              label="Move down"
              icon={ArrowDown}
              disabled={!isFree(index + 1)}
              onClick={() => move(index, index + 1)}
            />
            <IconButton
              label="Remove"
              icon={Trash2}
              disabled={list.length === 1}
              onClick={() => onChange(list.toSpliced(index, 1))}
            />
          </Row>
        ))}
      </ol>
      <Button
        icon={Plus}
        data-repeatable
        disabled={list.length >= MAX_MILESTONES}
        onClick={() => onChange([...list, blankMilestone()])}
      >
        Add a milestone
      </Button>
    </div>
  );
}

interface RowProps {
  milestone: DraftMilestone;
  number: number;
  onChange: (milestone: DraftMilestone) => void;
  children: ReactNode;
}

function Row({ milestone, number, onChange, children }: RowProps) {
  const { title, outcome, state } = milestone;
  if (isLocked(milestone))
    return (
      <li className="flex gap-2.5 text-muted">
        <MilestoneMark state={state} number={number} />
        <p className="min-w-0 flex-1 font-medium wrap-anywhere">{title}</p>
        <p className="text-xs/5">{state === "done" ? "Built" : "Begun"}</p>
      </li>
    );
  return (
    <li className="space-y-1.5">
      <div className="flex items-center">
        <p className="mr-auto text-small text-muted">
          Milestone {number}
          {state === "failed" && <span className="block text-xs text-bad">Not finished. Remove it to skip it.</span>}
        </p>
        {children}
      </div>
      <input
        aria-label={`Title of milestone ${number}`}
        placeholder="A short title"
        required
        value={title}
        onChange={(event) => onChange({ ...milestone, title: event.target.value })}
        className="field font-medium!"
      />
      <TextareaAutosize
        aria-label={`Outcome of milestone ${number}`}
        placeholder="What you can do once it is built"
        value={outcome}
        onChange={(event) => onChange({ ...milestone, outcome: event.target.value })}
        className="field block resize-none py-2"
      />
    </li>
  );
}
