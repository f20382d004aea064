// Changes to what the model is given, and to what it may do.

import { useQuery } from "@tanstack/react-query";
import { BookOpenText, FoldVertical, Gauge, GitBranch, LoaderCircle } from "lucide-react";
import { Link } from "wouter";
import { branchesQuery } from "@/api/queries";
import { count, formatExactUsd } from "@/lib/format";
import type { ItemOf } from "@/log/items";
import { modeLabel } from "@/project/modes";
import { Output } from "@/ui/Output";
import { branchName } from "../branchName";
import { sessionHref } from "../place";
import { PlaceLink } from "../PlaceLink";
import { useProject } from "../session";
import { useProjectId } from "../store";
import { Line } from "./Line";
import { RowDisclosure } from "./RowDisclosure";

export function Compaction({ item: { key, state, turns, summary } }: { item: ItemOf<"compaction"> }) {
  if (state === "running")
    return <Line icon={<LoaderCircle className="animate-spin text-warn" />}>Summarizing earlier turns…</Line>;
  if (state === "failed")
    return (
      <Line icon={<FoldVertical />}>Earlier turns could not be summarized. The oldest are left out as needed.</Line>
    );
  const title = (
    <>
      <FoldVertical />
      Summarized {count(turns, "earlier turn")}
    </>
  );
  return (
    <RowDisclosure id={key} summary={title}>
      <p className="text-small text-muted">The model gets this in their place. The ledger keeps everything.</p>
      <Output label="Summary" text={summary} />
    </RowDisclosure>
  );
}

export function Memory({ item: { key, memory } }: { item: ItemOf<"memory"> }) {
  if (!memory.text) return <Line icon={<BookOpenText />}>The agent is no longer given {memory.source}.</Line>;
  const title = (
    <>
      <BookOpenText />
      <span className="truncate">The agent was told: {memory.source}</span>
    </>
  );
  return (
    <RowDisclosure id={key} summary={title}>
      <Output label="Memory" text={memory.text} />
      {memory.source === "AGENTS.md" && (
        <p className="text-small">
          <PlaceLink to={{ view: "code", path: memory.source }}>Open the file</PlaceLink>
        </p>
      )}
    </RowDisclosure>
  );
}

const describeCap = (what: string, usd: number | null) =>
  usd === null ? `no ${what} cap` : `${what} cap ${formatExactUsd(usd)}`;

export function Policy({ item: { policy } }: { item: ItemOf<"policy"> }) {
  return (
    <Line icon={<Gauge />}>
      Settings changed: {modeLabel(policy.mode)} mode, {describeCap("job", policy.jobCapUsd)},{" "}
      {describeCap("project", policy.projectCapUsd)}.
    </Line>
  );
}

export function BranchPoint({ item: { branch } }: { item: ItemOf<"branch"> }) {
  const project = useProject();
  const sessions = useQuery({ ...branchesQuery(useProjectId()), refetchOnMount: false }).data?.sessions ?? [];
  return (
    <p className="flex items-center gap-2 py-3 text-small text-muted">
      <span className="flex-1 border-t border-edge" />
      <GitBranch />
      <span>
        Branched from{" "}
        <Link href={project ? sessionHref(project, branch.sourceSessionId) : "/"} className="link">
          {branchName(sessions, branch.sourceSessionId)}
        </Link>
      </span>
      <span className="flex-1 border-t border-edge" />
    </p>
  );
}
