import { clsx } from "clsx";
import { useMemo, useState } from "react";
import { Diff, parseDiff } from "react-diff-view";
import type { FileDiff } from "@/api/generated";
import { count } from "@/lib/format";
import { Button } from "@/ui/Button";
import { highlightHunks } from "./highlight";
import { LineCounts } from "./LineCounts";
import { hunkText } from "./patch";

const LINES_SHOWN_UNASKED = 800;
// The parser trips over unusual paths, and only the hunks are wanted from it.
const PLAIN_HEADER = "diff --git a/file b/file\n--- a/file\n+++ b/file\n";

interface Props {
  file: FileDiff;
  /** For the transcript: narrow, and of a limited height. */
  compact?: boolean;
  /** No line numbers, and wrapped lines. */
  narrow?: boolean;
}

export default function FileDiffView({ file, compact, narrow = compact }: Props) {
  return (
    <section aria-label={`Diff of ${file.path}`} className="overflow-hidden rounded-xl border bg-card">
      <div className="flex h-9 items-center gap-2 border-b px-3 text-xs">
        <code className="truncate font-medium">{file.path}</code>
        <span className="mr-auto text-muted">{file.changeType}</span>
        <LineCounts changes={[file]} />
      </div>
      <div
        tabIndex={0}
        className={clsx("overflow-auto -outline-offset-2", narrow && "diff-wrapped", compact && "max-h-72")}
      >
        <Hunks file={file} hideNumbers={narrow} />
      </div>
    </section>
  );
}

function Hunks({ file: { path, diff }, hideNumbers }: { file: FileDiff; hideNumbers?: boolean }) {
  const [asked, setAsked] = useState(false);
  const hunks = useMemo(() => parseDiff(PLAIN_HEADER + hunkText(diff))[0]?.hunks ?? [], [diff]);
  const lines = hunks.reduce((sum, hunk) => sum + hunk.changes.length, 0);
  const shown = asked || lines <= LINES_SHOWN_UNASKED;
  const tokens = useMemo(
    () => (shown && hunks.length > 0 ? highlightHunks(hunks, path) : undefined),
    [hunks, path, shown],
  );

  if (lines === 0)
    return <p className="p-3 text-small wrap-anywhere whitespace-pre-wrap text-muted">{diff || "No lines changed."}</p>;
  if (!shown) {
    return (
      <Button className="m-3" onClick={() => setAsked(true)}>
        Show {count(lines, "line")}
      </Button>
    );
  }
  return (
    <Diff
      viewType="unified"
      diffType="modify"
      hunks={hunks}
      tokens={tokens}
      gutterType={hideNumbers ? "none" : "default"}
    />
  );
}
