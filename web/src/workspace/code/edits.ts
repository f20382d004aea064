// Edits that are not yet in a commit. They outlive their tab, and a look at another file.

import type { CommitSha, JobId, SessionId } from "@/api/generated";
import { createKept } from "@/composer/kept";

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

// An open editor owns its text, so it cannot follow another tab's.
const edits = createKept<Edit>("edit", "per tab");

export const useEdit = (sessionId: SessionId, path: string) => edits.useValue(`${sessionId}:${path}`);

export const setEdit = (sessionId: SessionId, path: string, edit: Edit | undefined) =>
  edits.set(`${sessionId}:${path}`, edit);

/** Keeps what was typed while the refusal was on its way. */
export function markStale(sessionId: SessionId, path: string) {
  const edit = edits.get(`${sessionId}:${path}`);
  if (edit) setEdit(sessionId, path, { ...edit, stale: true });
}

/** Until something is typed there is nothing to keep, and a later visit should show the file as it is by then. */
export const beginEdit = (sessionId: SessionId, path: string, baseCommit: CommitSha, text: string) =>
  edits.setInTab(`${sessionId}:${path}`, { text, crlf: text.includes("\r\n"), baseCommit, changed: false });
