import { useState } from "react";
import type { Reference } from "@/api/generated";

const MOST_KEPT = 5;
const NONE = { seen: [] as Reference[], dismissed: 0 };

const isSame = (a: Reference, b: Reference) => a.text === b.text && a.path === b.path && a.line === b.line;

/** The app's errors since it last loaded or changed, oldest first. One that repeats stays dismissed. */
export function useAppErrors() {
  const [{ seen, dismissed }, setErrors] = useState(NONE);
  return {
    waiting: seen.slice(dismissed),
    add: (error: Reference) =>
      setErrors((errors) =>
        errors.seen.length - errors.dismissed >= MOST_KEPT || errors.seen.some((other) => isSame(other, error))
          ? errors
          : { ...errors, seen: [...errors.seen, error] },
      ),
    dismissFirst: () =>
      setErrors((errors) => ({ ...errors, dismissed: Math.min(errors.dismissed + 1, errors.seen.length) })),
    clear: () => setErrors(NONE),
  };
}
