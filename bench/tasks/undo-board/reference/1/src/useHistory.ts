import { usePersistentState } from "@/hooks/usePersistentState";

/** A value and every version of it, with a cursor on the present one. */
export function useHistory<T>(key: string, initial: T) {
  const [{ versions, at }, setHistory] = usePersistentState(key, { versions: [initial], at: 0 });
  const canUndo = at > 0;
  const canRedo = at < versions.length - 1;

  return {
    value: versions[at],
    canUndo,
    canRedo,
    change: (next: T) => setHistory({ versions: [...versions.slice(0, at + 1), next], at: at + 1 }),
    undo: () => canUndo && setHistory({ versions, at: at - 1 }),
    redo: () => canRedo && setHistory({ versions, at: at + 1 }),
  };
}
