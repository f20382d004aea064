// Edits that are not yet in a commit. They outlive a reload or a look at another file, and stay in their own tab.

import { create } from "zustand";
import { createJSONStorage, persist } from "zustand/middleware";
import type { CommitSha, JobId, SessionId } from "@/api/generated";

export interface Edit {
  text: string;
  crlf: boolean;
  /** The commit that the file was read at. */
  baseCommit: CommitSha;
  changed: boolean;
  /** A save was refused, as the project has changed since `baseCommit`. */
  stale?: boolean;
  /** The job that is saving it. */
  jobId?: JobId;
}

const useEdits = create(
  persist<Record<string, Edit | undefined>>(() => ({}), {
    name: "siesta:edits",
    storage: createJSONStorage(() => sessionStorage),
  }),
);

export const useEdit = (sessionId: SessionId, path: string) => useEdits((edits) => edits[`${sessionId}:${path}`]);

export const setEdit = (sessionId: SessionId, path: string, edit: Edit | undefined) =>
  useEdits.setState({ [`${sessionId}:${path}`]: edit });

/** Keeps what was typed while the refusal was on its way. */
export function markStale(sessionId: SessionId, path: string) {
  const edit = useEdits.getState()[`${sessionId}:${path}`];
  if (edit) setEdit(sessionId, path, { ...edit, stale: true });
}

export const beginEdit = (sessionId: SessionId, path: string, baseCommit: CommitSha, text: string) =>
  setEdit(sessionId, path, { text, crlf: text.includes("\r\n"), baseCommit, changed: false });
