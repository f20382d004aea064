import { Hammer } from "lucide-react";
import type { CheckResult } from "@/api/generated";
import { describeCheck } from "@/project/checks";
import { Button } from "@/ui/Button";
import { useSend } from "../actions";
import { useWorkspace } from "../store";
import { Only } from "../roles";

/** The failures that came with an import. The offer to mend them stands on the latest verdict alone. */
export function OldFailures({ checks }: { checks: readonly CheckResult[] }) {
  const send = useSend();
  const isOffered = useWorkspace(
    ({ log, outbox }) => log.latestChecks === checks && log.jobs.unfinished().length + outbox.length === 0,
  );
  const old = checks.filter(({ isOldFailure }) => isOldFailure);
  if (old.length === 0) return null;
  const message = `Mend what has failed since the import, in these checks: ${old.map(({ name }) => name).join(", ")}.`;
  return (
    <div className="flex flex-wrap items-center justify-between gap-2 border-t py-2 text-small text-muted">
      <p>Failing since the import: {old.map(({ name }) => describeCheck(name, checks).label).join(", ")}.</p>
      {isOffered && (
        <Only atLeast="editor">
          <Button icon={Hammer} onClick={() => send(message)}>
            Mend these
          </Button>
        </Only>
      )}
    </div>
  );
}
