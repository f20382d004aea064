// Where a person is within a workspace. It lives in the address, so that reload, Back and links all work.

import { useSearchParams } from "wouter";
import type { CommitSha, JobId, Project, SessionId } from "@/api/generated";

const VIEWS = ["chat", "preview", "code", "diffs", "inspector"] as const;
export type View = (typeof VIEWS)[number];

export interface Place {
  view: View;
  path?: string;
  line?: number;
  commit?: CommitSha;
  base?: CommitSha;
  /** The inspector shows this job's timeline, or the whole ledger. */
  job?: JobId;
}

export const WHOLE_LEDGER = "all";

export const sessionHref = ({ projectId, sessionId: first }: Project, sessionId: SessionId) =>
  sessionId === first ? `/projects/${projectId}` : `/projects/${projectId}/${sessionId}`;

export function placeHref(place: Place): string {
  const given = Object.entries(place).flatMap(([name, value]) => (value === undefined ? [] : [[name, String(value)]]));
  return `${location.pathname}?${new URLSearchParams(given)}`;
}

export function usePlace(): Place {
  const [params] = useSearchParams();
  return {
    view: VIEWS.find((view) => view === params.get("view")) ?? "chat",
    path: params.get("path") ?? undefined,
    line: Number.parseInt(params.get("line") ?? "") || undefined,
    commit: params.get("commit") ?? undefined,
    base: params.get("base") ?? undefined,
    job: params.get("job") ?? undefined,
  };
}
