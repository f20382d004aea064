import { Undo2 } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import type { DataRestore, LiveApp } from "@/api/generated";
import { refreshSite } from "@/api/queries";
import { api } from "@/api/routes";
import { useSlowMutation } from "@/api/useSlowMutation";
import { formatExactMoment } from "@/lib/format";
import { Button } from "@/ui/Button";
import { Field, FormError } from "@/ui/Field";
import { InlineForm } from "@/ui/Form";
import { Row, Rows } from "@/ui/Section";
import { useProjectId } from "../store";
import { ConfirmRestore, type WantedRestore } from "./ConfirmRestore";
import { refreshData } from "./queries";

/** Takes the live data back to an earlier time. */
export function Backups({ app: { backups, earliestData } }: { app: LiveApp }) {
  const projectId = useProjectId();
  const [wanted, setWanted] = useState<WantedRestore | null>(null);
  const restore = useSlowMutation({
    mutationKey: ["restore data", projectId],
    mutationFn: (body: DataRestore) => api.restoreData(projectId, body),
    onSettled: () => Promise.all([refreshSite(projectId), refreshData({ side: "live", projectId })]),
  });
  const done = restore.isBusy ? undefined : restore.data;

  // The button that asked is disabled meanwhile, and can't take the focus back.
  const outcome = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (restore.isBusy) outcome.current?.focus();
  }, [restore.isBusy]);

  function confirm({ at }: WantedRestore) {
    setWanted(null);
    restore.start({ at });
  }

  return (
    <div className="h-full overflow-y-auto">
      <div className="max-w-xl space-y-5 p-4">
        <p>
          If something was deleted or went wrong, you can take the live data back to how it was. The app’s code stays as
          it is.
        </p>
        <ChooseTime earliest={earliestData} busy={restore.isBusy} onChoose={(at) => setWanted({ at, kind: "time" })} />
        <div ref={outcome} tabIndex={-1} aria-live="polite" className="space-y-2 outline-none">
          {restore.isBusy && <p className="rounded-lg bg-well p-3">Taking the data back. This can take a minute.</p>}
          {done && (
            <div className="flex items-center gap-3 rounded-lg bg-good-wash py-2 pr-2 pl-3">
              <p className="flex-1">The live data was taken back to {formatExactMoment(done.restoredTo)}.</p>
              <Button icon={Undo2} aria-haspopup="dialog" onClick={() => setWanted({ at: done.undoAt, kind: "undo" })}>
                Undo
              </Button>
            </div>
          )}
          <FormError message={restore.error?.message} />
        </div>
        <section aria-label="Backups" className="space-y-2">
          <h2 className="font-medium">Backups</h2>
          <p className="text-small text-muted">
            One is made before a release goes live, and before the data is taken back. Each is kept for 30 days.
            {backups.length === 0 && " There are none just now."}
          </p>
          <Rows>
            {backups.map(({ at, isBeforeRestore }) => (
              <Row
                key={at}
                title={formatExactMoment(at)}
                detail={isBeforeRestore ? "Just before the data was taken back" : "Before a release"}
              >
                <Button
                  aria-label={`Go back to ${formatExactMoment(at)}`}
                  aria-haspopup="dialog"
                  disabled={restore.isBusy}
                  onClick={() => setWanted({ at, kind: isBeforeRestore ? "undo" : "backup" })}
                >
                  Go back
                </Button>
              </Row>
            ))}
          </Rows>
        </section>
      </div>
      {wanted && <ConfirmRestore wanted={wanted} onConfirm={() => confirm(wanted)} onClose={() => setWanted(null)} />}
    </div>
  );
}

function problemWith(time: number, earliest: string | null): string | null {
  if (Number.isNaN(time)) return "Give a date and a time.";
  if (time > Date.now()) return "That time has not come yet.";
  if (earliest && time < Date.parse(earliest)) return `The data goes back only to ${formatExactMoment(earliest)}.`;
  return null;
}

interface ChooseTimeProps {
  earliest: string | null;
  busy: boolean;
  onChoose: (at: string) => void;
}

function ChooseTime({ earliest, busy, onChoose }: ChooseTimeProps) {
  const [typed, setTyped] = useState("");
  const [problem, setProblem] = useState<string | null>(null);

  function choose() {
    // The field's value names no zone, and so is read as this browser's time, which is how times are shown.
    const time = new Date(typed);
    const found = problemWith(time.getTime(), earliest);
    setProblem(found);
    if (!found) onChoose(time.toISOString());
  }

  return (
    <div className="space-y-1.5">
      <InlineForm action="Go back to this time" error={problem} busy={busy} onSubmit={choose}>
        <Field
          label="Date and time"
          type="datetime-local"
          step={1}
          required
          value={typed}
          onChange={(event) => setTyped(event.target.value)}
        />
      </InlineForm>
      <p className="text-small text-muted">
        Siesta keeps every moment of the last hour, and every ten minutes of the last 7 days, as far as room allows.
        {earliest && ` The oldest data is from ${formatExactMoment(earliest)}.`}
      </p>
    </div>
  );
}
