import { useMutation } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import type { CommitSha } from "@/api/generated";
import { hasCode } from "@/api/http";
import { api } from "@/api/routes";
import { Button } from "@/ui/Button";
import { Dialog } from "@/ui/Dialog";
import { FormError } from "@/ui/Field";
import { PlaceLink } from "../PlaceLink";
import { useSessionId, useWorkspace } from "../store";
import { markStale, setEdit, type Edit } from "./edits";
import { FileBar } from "./FileBar";
import { Source } from "./Source";
import { LARGEST_EDIT_BYTES, withLineEnds } from "./text";

const STALE = "Not saved: the project has changed since you began this edit. Your text is kept.";

function explain(error: Error | null): string {
  if (!error || hasCode(error, "stale")) return STALE;
  if (hasCode(error, "busy")) return "Not saved: a job is unfinished. Your text is kept, so save again when it ends.";
  if (hasCode(error, "too_large"))
    return `Not saved: a file edited here can be up to ${LARGEST_EDIT_BYTES / 1024} KiB.`;
  return error.message;
}

export function FileEditor({ path, edit, latest }: { path: string; edit: Edit; latest: CommitSha }) {
  const sessionId = useSessionId();
  const [confirming, setConfirming] = useState(false);
  const discard = () => setEdit(sessionId, path, undefined);
  const save = useMutation({
    mutationFn: (baseCommit: CommitSha) =>
      api.editFile(sessionId, { path, content: withLineEnds(edit.text, edit.crlf), baseCommit }),
    meta: { showsOwnError: true },
    onSuccess: ({ jobId }) => setEdit(sessionId, path, { ...edit, jobId }),
    onError: (error) => hasCode(error, "stale") && markStale(sessionId, path),
  });
  const saving = save.isPending || edit.jobId !== undefined;
  useSettleSave(path, edit);

  const editing = {
    locked: saving,
    onChange: (text: string) => setEdit(sessionId, path, { ...edit, text, changed: true }),
    onSave: () => edit.changed && !saving && save.mutate(edit.baseCommit),
  };
  return (
    <>
      <FileBar path={path}>
        <Button look="quiet" disabled={saving} onClick={() => (edit.changed ? setConfirming(true) : discard())}>
          Cancel
        </Button>
        <Button look="primary" busy={saving} disabled={!edit.changed} onClick={editing.onSave}>
          Save
        </Button>
      </FileBar>
      {(save.error || edit.stale) && !saving && (
        <div className="space-y-2 border-b p-2">
          <FormError message={explain(save.error)} />
          {edit.stale && (
            <div className="flex items-center gap-3 text-small">
              <Button onClick={() => save.mutate(latest)}>Save over the latest</Button>
              <PlaceLink to={{ view: "diffs", commit: latest, base: edit.baseCommit }}>See what changed</PlaceLink>
            </div>
          )}
        </div>
      )}
      <div className="min-h-0 flex-1">
        <Source path={path} text={edit.text} editing={editing} />
      </div>
      {confirming && (
        <Dialog
          title="Discard your edit?"
          description={`${path} stays as it was.`}
          onClose={() => setConfirming(false)}
        >
          <div className="flex justify-end gap-2">
            <Button size="large" onClick={() => setConfirming(false)}>
              Keep editing
            </Button>
            <Button look="danger" size="large" onClick={discard}>
              Discard
            </Button>
          </div>
        </Dialog>
      )}
    </>
  );
}

/** The text is let go only once its job has committed it. If the job fails first, editing goes on. */
function useSettleSave(path: string, edit: Edit) {
  const sessionId = useSessionId();
  const job = useWorkspace(({ log }) => log.jobs.get(edit.jobId));
  const committed = job?.turns.some((turn) => turn.ended && !turn.failure);
  const ended = Boolean(job?.outcome);
  useEffect(() => {
    if (committed) setEdit(sessionId, path, undefined);
    else if (ended) setEdit(sessionId, path, { ...edit, jobId: undefined });
  }, [committed, ended, sessionId, path, edit]);
}
