// What Siesta says in its own voice.

import { clsx } from "clsx";
import { ArchiveRestore, GitCommitHorizontal, Play } from "lucide-react";
import type { ReactNode } from "react";
import { useMe } from "@/api/queries";
import { shortSha } from "@/lib/format";
import type { ItemOf } from "@/log/items";
import { Button } from "@/ui/Button";
import { Mark } from "@/ui/Logo";
import { WithCode } from "@/ui/WithCode";
import { useOpenSession } from "../actions";
import { LiveLogLink } from "../LiveLogLink";
import { PlaceLink } from "../PlaceLink";
import { RestoreButton } from "../RestoreButton";
import { useCurrentJob } from "../store";
import { ModelButton } from "./Failure";
import { Line } from "./Line";
import { Only } from "../roles";

function FromSiesta({ warning, children }: { warning: boolean; children: ReactNode }) {
  return (
    <div className="py-1.5">
      <article
        aria-label={warning ? "Warning from Siesta" : "Notice from Siesta"}
        className={clsx(
          "flex gap-2 rounded-lg px-3 py-2 text-small",
          warning ? "bg-warn-wash text-warn" : "bg-well text-muted",
        )}
      >
        <Mark className="mt-0.5 size-4" />
        <div className="min-w-0 space-y-2 wrap-anywhere whitespace-pre-wrap">{children}</div>
      </article>
    </div>
  );
}

export function Notice({ item: { notice } }: { item: ItemOf<"notice"> }) {
  return (
    <FromSiesta warning={notice.level === "warning"}>
      <p>
        <WithCode text={notice.text} />
      </p>
      {notice.code === "live_app_trouble" && <LiveLogLink />}
    </FromSiesta>
  );
}

export function LateShelf({ item: { shelfSha } }: { item: ItemOf<"shelf"> }) {
  return (
    <FromSiesta warning={false}>
      <p>Changes that were never committed are now on a shelf.</p>
      <div className="flex flex-wrap items-center gap-3 text-ink">
        <RestoreButton commit={shelfSha}>Restore the shelf</RestoreButton>
        <PlaceLink to={{ view: "diffs", commit: shelfSha }}>View the shelf</PlaceLink>
      </div>
    </FromSiesta>
  );
}

export const Unshelved = () => <Line icon={<ArchiveRestore />}>The unfinished work is back in place.</Line>;

export function Pause({ item: { settled, blockedBy } }: { item: ItemOf<"pause"> }) {
  const open = useOpenSession();
  const job = useCurrentJob();
  const operatorPays = useMe()?.operator === false && job?.payer === "operator";
  return (
    <FromSiesta warning={!settled}>
      {blockedBy && <p>{blockedBy.text}</p>}
      <p>
        The job {settled ? "was" : "is"} paused{" "}
        {blockedBy
          ? "with its work, because the queued messages would fail in the same way."
          : "after an interruption, so as not to spend without you."}
      </p>
      {blockedBy && !settled && (
        <p>
          Continue once that is mended.
          {operatorPays && " These messages use the operator’s key. To use your own, stop them and send them again."}
        </p>
      )}
      {!settled && (
        <Only atLeast="editor">
          <div className="flex flex-wrap gap-2 text-ink">
            {blockedBy?.code === "key_blocks_queue" && job && !operatorPays && <ModelButton job={job} forKey />}
            <Button icon={Play} busy={open.isPending} onClick={() => open.mutate()}>
              Continue
            </Button>
          </div>
        </Only>
      )}
    </FromSiesta>
  );
}

export function Commit({ item: { commitSha, reused, imported } }: { item: ItemOf<"commit"> }) {
  if (reused)
    return (
      <Line icon={<GitCommitHorizontal />}>
        No file changed. The checks are of the earlier commit{" "}
        <code className="text-xs text-ink">{shortSha(commitSha)}</code>
      </Line>
    );
  return (
    <p className="flex min-h-8 items-center gap-2 text-small text-muted">
      <GitCommitHorizontal />
      Commit <code className="text-xs text-ink">{shortSha(commitSha)}</code>
      <PlaceLink to={{ view: imported ? "code" : "diffs", commit: commitSha }}>
        {imported ? "View the files" : "View diff"}
      </PlaceLink>
    </p>
  );
}
