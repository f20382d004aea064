// Where a person is within a workspace. It lives in the address, so that reload, Back and links all work.

import { useSearchParams } from "wouter";
import type { CommitSha, JobId, Project, SessionId } from "@/api/generated";

const VIEWS = ["chat", "preview", "data", "code", "diffs", "inspector"] as const;
export type View = (typeof VIEWS)[number];

const SIDES = ["preview", "live"] as const;
export type Side = (typeof SIDES)[number];

const PANES = ["tables", "outbox", "log", "backups"] as const;
export type Pane = (typeof PANES)[number];

export interface Place {
  view: View;
  path?: string;
  line?: number;
  commit?: CommitSha;
  base?: CommitSha;
  /** The inspector shows this job's timeline, or the whole ledger. */
  job?: JobId;
  /** Whose data the Data view shows, and which part of it. */
  side?: Side;
  pane?: Pane;
  database?: string;
  table?: string;
}

export const WHOLE_LEDGER = "all";

export const sessionHref = ({ projectId, sessionId: first }: Project, sessionId: SessionId) =>
  sessionId === first ? `/projects/${projectId}` : `/projects/${projectId}/${sessionId}`;

export function placeHref(place: Place, workspaceHref = location.pathname): string {
  const given = Object.entries(place).flatMap(([name, value]) => (value === undefined ? [] : [[name, String(value)]]));
  return `${workspaceHref}?${new URLSearchParams(given)}`;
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
    side: SIDES.find((side) => side === params.get("side")),
    pane: PANES.find((pane) => pane === params.get("pane")),
    database: params.get("database") ?? undefined,
    table: params.get("table") ?? undefined,
  };
}
