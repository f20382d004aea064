import { Files, LoaderCircle } from "lucide-react";
import { lazy, Suspense } from "react";
import type { FileDiff } from "@/api/generated";
import { count } from "@/lib/format";
import type { ItemOf, ToolItem } from "@/log/items";
import { Output } from "@/ui/Output";
import { LineCounts } from "../diffs/LineCounts";
import { Picture } from "../Picture";
import { RowDisclosure } from "./RowDisclosure";
import { describeTool } from "./tools";

const FileDiffView = lazy(() => import("../diffs/FileDiffView"));

export function ToolCall({ item }: { item: ItemOf<"tool"> }) {
  const { icon: Icon, verb, subject } = describeTool(item.toolName, item.input);
  const summary = (
    <>
      {item.result ? <Icon /> : <LoaderCircle className="animate-spin text-warn" />}
      <span className="max-w-40 shrink-0 truncate">{verb}</span>
      <code className="truncate text-xs text-ink">{subject}</code>
      <ToolState item={item} />
    </>
  );
  const picture = item.result?.picture;
  return (
    <>
      <RowDisclosure id={item.key} summary={summary}>
        <ToolDetails item={item} subject={subject} />
      </RowDisclosure>
      {picture && (
        <div className="pt-0.5 pb-2 pl-6">
          <Picture
            image={picture}
            title={subject || picture.name}
            description="What the agent looked at."
            size="large"
          />
        </div>
      )}
    </>
  );
}

function ToolState({ item }: { item: ToolItem }) {
  if (item.declined) return <span className="shrink-0 text-xs">Not run</span>;
  if (item.stopped) return <span className="shrink-0 text-xs">Stopped</span>;
  if (item.indeterminate) return <span className="shrink-0 text-xs text-warn">Outcome unknown</span>;
  if (!item.result) return <span className="text-xs text-warn">Running</span>;
  return item.result.ok ? <LineCounts changes={item.changes} /> : <span className="text-xs text-bad">Failed</span>;
}

function ToolDetails({
  item: { toolName, input, streamed, changes, result },
  subject,
}: {
  item: ToolItem;
  subject: string;
}) {
  const isCommand = toolName === "run_command" && subject !== "";
  const inputSaysMore = !isCommand && changes.length === 0 && (!result?.ok || Object.keys(input ?? {}).length > 1);
  return (
    <>
      {isCommand && <Output label="Output" text={`$ ${subject}\n${streamed}`} fromEnd />}
      {inputSaysMore && <Output label="Input" text={JSON.stringify(input, null, 2)} />}
      <Changes changes={changes} />
      {result?.output && <Output label="Result" text={result.output} />}
    </>
  );
}

export function CommandChanges({ item }: { item: ItemOf<"changes"> }) {
  const summary = (
    <>
      <Files />
      {item.byOwner ? "Changed" : "Commands changed"} {count(item.changes.length, "file")}
      <LineCounts changes={item.changes} />
    </>
  );
  return (
    <RowDisclosure id={item.key} summary={summary}>
      <Changes changes={item.changes} />
    </RowDisclosure>
  );
}

function Changes({ changes }: { changes: readonly FileDiff[] }) {
  return (
    <Suspense fallback={<div className="h-24 animate-pulse rounded-lg bg-well" />}>
      {changes.map((change) => (
        <FileDiffView key={change.path} file={change} compact />
      ))}
    </Suspense>
  );
}
