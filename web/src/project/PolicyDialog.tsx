import { useQuery } from "@tanstack/react-query";
import { useState, type SubmitEvent } from "react";
import { projectQuery } from "@/api/queries";
import { formatUsd } from "@/lib/format";
import { Button } from "@/ui/Button";
import { Dialog } from "@/ui/Dialog";
import { Field, FormError } from "@/ui/Field";
import { RadioGroup } from "@/ui/RadioGroup";
import { parseCap } from "./caps";
import { MODE_CHOICES, pickMode } from "./modes";
import { useChangeProject, type ProjectDialogProps } from "./useChangeProject";

const NOT_AN_AMOUNT = "A cap is a number of dollars, such as 2.50. Leave it empty for none.";

export function PolicyDialog({ project, onClose }: ProjectDialogProps) {
  // Asked for anew, because a running job spends without changing the project otherwise.
  const { spentUsd } = useQuery(projectQuery(project.projectId)).data ?? project;
  const [mode, setMode] = useState(project.mode);
  const [jobCap, setJobCap] = useState(String(project.jobCapUsd ?? ""));
  const [projectCap, setProjectCap] = useState(String(project.projectCapUsd ?? ""));
  const [unreadable, setUnreadable] = useState(false);
  const change = useChangeProject(project);

  function onSaved() {
    if (mode !== project.mode) pickMode(project.projectId, undefined);
    onClose();
  }

  function save(event: SubmitEvent) {
    event.preventDefault();
    const [jobCapUsd, projectCapUsd] = [parseCap(jobCap), parseCap(projectCap)];
    const isUnreadable = jobCapUsd === undefined || projectCapUsd === undefined;
    setUnreadable(isUnreadable);
    if (!isUnreadable) change.mutate({ mode, jobCapUsd, projectCapUsd }, { onSuccess: onSaved });
  }

  return (
    <Dialog title="Mode and caps" description="For this project and all of its branches." onClose={onClose}>
      <form className="grid gap-4" onSubmit={save}>
        <RadioGroup label="Default mode" value={mode} choices={MODE_CHOICES} onChange={setMode} />
        <div className="grid grid-cols-2 gap-3">
          <CapField label="Job cap ($)" value={jobCap} onChange={setJobCap} />
          <CapField label="Project cap ($)" value={projectCap} onChange={setProjectCap} />
          <p className="col-span-2 text-small text-muted">
            A model call is made only if what is left under the caps can pay for it.
          </p>
        </div>
        <FormError message={unreadable ? NOT_AN_AMOUNT : change.error?.message} />
        <div className="flex items-center justify-between gap-3">
          <p className="text-muted">
            Spent so far: <span className="font-semibold text-ink tabular-nums">{formatUsd(spentUsd)}</span>
          </p>
          <Button type="submit" look="primary" size="large" busy={change.isPending}>
            Save
          </Button>
        </div>
      </form>
    </Dialog>
  );
}

function CapField({ onChange, ...field }: { label: string; value: string; onChange: (typed: string) => void }) {
  return <Field {...field} inputMode="decimal" placeholder="None" onChange={(event) => onChange(event.target.value)} />;
}
