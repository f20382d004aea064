import { useMutation } from "@tanstack/react-query";
import { Check, Hand, X } from "lucide-react";
import type { ApprovalAnswered, ApprovalRequested } from "@/api/generated";
import { api } from "@/api/routes";
import { setDraft, useDraft } from "@/composer/drafts";
import { showInvisibles } from "@/lib/format";
import type { ItemOf } from "@/log/items";
import { Button } from "@/ui/Button";
import { useSessionId } from "../store";
import { Only } from "../roles";

/** How the id of a request begins that the checks make, and not the agent. */
const CHECKS_REQUEST = "checks-";

export function Approval({ item: { request, answer } }: { item: ItemOf<"approval"> }) {
  return answer ? <Answered request={request} answer={answer} /> : <Waiting request={request} />;
}

function Waiting({ request: { toolCallId, command, hosts } }: { request: ApprovalRequested }) {
  const sessionId = useSessionId();
  const draft = `${sessionId}:denial`;
  const note = useDraft(draft);
  const answer = useMutation({
    mutationFn: (approve: boolean) => api.answer(sessionId, { toolCallId, approve, note: approve ? null : note }),
    onSuccess: () => setDraft(draft, ""),
  });
  const isForChecks = toolCallId.startsWith(CHECKS_REQUEST);
  const answered = answer.isPending || answer.isSuccess;

  return (
    <div className="py-2">
      <article aria-label="Approval" className="space-y-3 rounded-xl border border-sun bg-card p-3.5 shadow-lift">
        <h2 className="flex items-center gap-2 font-semibold">
          <Hand className="text-warn" />
          {isForChecks ? "This command needs an outside host. May it reach it?" : "May the agent run this command?"}
        </h2>
        {/* Whole and unfiltered, with nothing to scroll: what is approved must be what was seen. */}
        <pre className="rounded-lg bg-well px-3 py-2 text-xs/5 wrap-anywhere whitespace-pre-wrap">
          {showInvisibles(command)}
        </pre>
        {hosts.length > 0 && (
          <p className="rounded-lg bg-warn-wash px-3 py-2 text-small wrap-anywhere text-warn">
            Allowing it opens <Hosts hosts={hosts} /> for the rest of this session, and its later branches.
          </p>
        )}
        <Only atLeast="editor">
          <form
            className="flex gap-2"
            onSubmit={(event) => {
              event.preventDefault();
              answer.mutate(false);
            }}
          >
            <input
              aria-label="Reason for denying"
              placeholder="Reason, if you deny"
              value={note}
              onChange={(event) => setDraft(draft, event.target.value)}
              autoComplete="off"
              className="field h-8! min-w-0 pointer-coarse:h-9!"
            />
            <Button type="submit" disabled={answered}>
              Deny
            </Button>
            <Button look="primary" disabled={answered} onClick={() => answer.mutate(true)}>
              Allow
            </Button>
          </form>
        </Only>
      </article>
    </div>
  );
}

function Answered({
  request: { hosts },
  answer: { decision, note },
}: {
  request: ApprovalRequested;
  answer: ApprovalAnswered;
}) {
  return (
    <article aria-label="Approval" className="flex gap-2 py-1.5 text-small text-muted">
      {decision === "approved" ? <Check className="mt-0.5 text-good" /> : <X className="mt-0.5" />}
      <p className="min-w-0 wrap-anywhere">
        {decision === "closed" && "The job ended before this command was allowed."}
        {decision === "denied" && `You denied this command${note ? `: “${note}”` : "."}`}
        {decision === "approved" && hosts.length === 0 && "You allowed this command."}
        {decision === "approved" && hosts.length > 0 && (
          <>
            You allowed this command, and opened <Hosts hosts={hosts} />.
          </>
        )}
      </p>
    </article>
  );
}

const Hosts = ({ hosts }: { hosts: string[] }) => <code className="text-xs font-semibold">{hosts.join(", ")}</code>;
