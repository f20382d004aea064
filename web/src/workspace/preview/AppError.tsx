import { useQuery } from "@tanstack/react-query";
import { Bug, Wrench, X } from "lucide-react";
import { useMemo } from "react";
import type { CommitSha, Reference } from "@/api/generated";
import { fileQuery } from "@/api/queries";
import { showInvisibles } from "@/lib/format";
import { Button, IconButton } from "@/ui/Button";
import { useSend } from "../actions";
import { LineLink } from "../LineLink";
import { useLatestCommit } from "../session";
import { useSessionId } from "../store";
import { Only } from "../roles";

const LONGEST_LINE = 300;
const ASK = "Fix this error, which came up while I was using the app.";

interface Props {
  error: Reference;
  others: number;
  /** A fix was asked for, and no file has changed since. */
  outlastedFix: boolean;
  onFixAsked: () => void;
  onDismiss: () => void;
}

export function AppError({ error, others, outlastedFix, onFixAsked, onDismiss }: Props) {
  const send = useSend();
  const commit = useLatestCommit();
  const { text, path, line } = error;
  return (
    <section aria-label="Error in the app" className="shrink-0 space-y-1.5 border-t bg-bad-wash py-2 pr-2 pl-3">
      <div className="flex items-center gap-2 text-small">
        <Bug className="text-bad" />
        <output className="mr-auto font-semibold text-bad">
          The app hit an error{others > 0 && `, and ${others} more`}
        </output>
        <Only atLeast="editor">
          <Button icon={Wrench} onClick={() => send(ASK, {}, { images: [], references: [error] }) && onFixAsked()}>
            Fix
          </Button>
        </Only>
        <IconButton label="Dismiss this error" icon={X} onClick={onDismiss} />
      </div>
      {outlastedFix && <p className="text-small">Nothing has changed since you chose “Fix”. The chat says why.</p>}
      <pre tabIndex={0} className="max-h-20 overflow-y-auto text-xs/5 wrap-anywhere whitespace-pre-wrap">
        {showInvisibles(text)}
      </pre>
      {path && (
        <p className="flex flex-wrap items-center gap-x-3 text-xs">
          <LineLink path={path} line={line} />
          {commit && line !== null && <SourceLine commit={commit} path={path} line={line} />}
        </p>
      )}
    </section>
  );
}

/** From the project's own file, not from the app. Shows nothing if there is no such line. */
function SourceLine({ commit, path, line }: { commit: CommitSha; path: string; line: number }) {
  const { data } = useQuery(fileQuery(useSessionId(), commit, path));
  const source = useMemo(
    () => data && new TextDecoder().decode(data).split("\n", line)[line - 1]?.trim(),
    [data, line],
  );
  if (!source) return null;
  return <code className="truncate rounded-md bg-card px-2 py-1">{source.slice(0, LONGEST_LINE)}</code>;
}
