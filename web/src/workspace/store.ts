import { createContext, use } from "react";
import { createStore, useStore } from "zustand";
import type { JobId, ProjectId, Seq, SessionId } from "@/api/generated";
import { RequestKeys } from "@/composer/requestKeys";
import type { Attachments } from "@/log/attachments";
import { isOpen } from "@/log/job";
import { Log } from "@/log/log";
import { isRunning } from "@/log/plan";
import type { Seam } from "@/log/seam";

const LOG_TIMEOUT_MS = 10_000;

export interface OutgoingMessage {
  requestKey: string;
  text: string;
  attachments: Attachments;
}

/** The log, and beside it what only this tab knows. */
export interface WorkspaceState {
  readonly projectId: ProjectId;
  readonly sessionId: SessionId;
  readonly log: Log;
  readonly requestKeys: RequestKeys;
  /** The log changes in place. Raising this is what tells the views. */
  head: Seq;
  connection: "opening" | "live" | "dropped";
  /** Whether the log has ever been caught up with. */
  loaded: boolean;
  seam: Seam | null;
  /** Whether the transcript has yet to scroll to the seam. */
  seamIsNew: boolean;
  /** Sent from this tab, and not yet shown by the log. */
  outbox: readonly OutgoingMessage[];
  sendError: Error | null;
  /** Whether the composer has yet to be shown and focused. */
  composerWanted: boolean;
  /** Kept here because the transcript opens the Publish dialog too. */
  publishShown: boolean;
  /** Kept here because the button that opens one goes when the plan pauses or resumes. */
  planDialog: { kind: "edit" | "stop"; planId: JobId } | null;
  /** Kept here because a row forgets its state when it scrolls out of view. */
  expanded: Readonly<Record<string, boolean>>;
}

export const createWorkspace = (projectId: ProjectId, sessionId: SessionId) =>
  createStore<WorkspaceState>(() => ({
    projectId,
    sessionId,
    log: new Log(),
    requestKeys: new RequestKeys(),
    head: 0,
    connection: "opening",
    loaded: false,
    seam: null,
    seamIsNew: false,
    outbox: [],
    sendError: null,
    composerWanted: false,
    publishShown: false,
    planDialog: null,
    expanded: {},
  }));

export type WorkspaceStore = ReturnType<typeof createWorkspace>;

export const WorkspaceContext = createContext<WorkspaceStore | null>(null);

export function useWorkspaceStore(): WorkspaceStore {
  const store = use(WorkspaceContext);
  if (!store) throw new Error("Not inside a workspace");
  return store;
}

export function useWorkspace<Value>(select: (state: WorkspaceState) => Value): Value {
  return useStore(useWorkspaceStore(), select);
}

export const useProjectId = () => useWorkspace((state) => state.projectId);
export const useSessionId = () => useWorkspace((state) => state.sessionId);
export const useCurrentJob = () => useWorkspace(({ log, loaded }) => (loaded ? log.jobs.current() : undefined));
export const useLatestPlan = () => useWorkspace(({ log, loaded }) => (loaded ? log.plans.latest() : undefined));

/** Like `useState`, for a fold that is as it was left when its row scrolls back into view. */
export function useExpanded(id: string, atFirst = false) {
  const store = useWorkspaceStore();
  const isExpanded = useWorkspace(({ expanded }) => expanded[id] ?? atFirst);
  const remember = (next: boolean) => store.setState(({ expanded }) => ({ expanded: { ...expanded, [id]: next } }));
  return [isExpanded, remember] as const;
}

/** An answer can come before the log has its event. A request that waits for this keeps its button off meanwhile. */
export function untilLogged(store: WorkspaceStore, seq: Seq): Promise<void> {
  return new Promise((resolve) => {
    const unsubscribe = store.subscribe(check);
    // A workspace that has been left hears of nothing more.
    const timer = setTimeout(finish, LOG_TIMEOUT_MS);
    function finish() {
      unsubscribe();
      clearTimeout(timer);
      resolve();
    }
    function check() {
      if (store.getState().head >= seq) finish();
    }
    check();
  });
}

export function hasOpenJob({ log }: WorkspaceState): boolean {
  const job = log.jobs.current();
  return job !== undefined && isOpen(job);
}

/** It holds between the jobs of a running plan too. */
export const isAtWork = (state: WorkspaceState) => hasOpenJob(state) || isRunning(state.log.plans.open());

/** A message leaves the outbox in the same update in which the log puts it in the transcript or the queue. */
export function stillOutgoing({ outbox, log }: WorkspaceState): readonly OutgoingMessage[] {
  const left = outbox.filter(({ requestKey }) => {
    const job = log.jobs.sentWith(requestKey);
    return !job?.queued && !job?.startedAt;
  });
  return left.length === outbox.length ? outbox : left;
}
