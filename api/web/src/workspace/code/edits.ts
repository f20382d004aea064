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

export const beginEdit = (sessionId: SessionId, path: string, baseCommit: CommitSha, text: string) =>
  setEdit(sessionId, path, { text, crlf: text.includes("\r\n"), baseCommit, changed: false });
