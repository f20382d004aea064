import { useState } from "react";
import type { CommitSha, Reference } from "@/api/generated";

const MOST_KEPT = 5;
const NONE = { seen: [] as Reference[], dismissed: 0, fixAskedAt: null as CommitSha | null };

const isSame = (a: Reference, b: Reference) => a.text === b.text && a.path === b.path && a.line === b.line;

/** The app's errors since it last loaded or changed, oldest first. One that repeats stays dismissed. */
export function useAppErrors() {
  const [{ seen, dismissed, fixAskedAt }, setErrors] = useState(NONE);
  return {
    waiting: seen.slice(dismissed),
    /** The latest commit when the first of them was sent to be fixed. */
    fixAskedAt,
    noteFixAsked: (commit: CommitSha | null) => setErrors((errors) => ({ ...errors, fixAskedAt: commit })),
    add: (error: Reference) =>
      setErrors((errors) =>
        errors.seen.length - errors.dismissed >= MOST_KEPT || errors.seen.some((other) => isSame(other, error))
          ? errors
          : { ...errors, seen: [...errors.seen, error] },
      ),
    dismissFirst: () =>
      setErrors((errors) => ({
        ...errors,
        fixAskedAt: null,
        dismissed: Math.min(errors.dismissed + 1, errors.seen.length),
      })),
    clear: () => setErrors(NONE),
  };
}
