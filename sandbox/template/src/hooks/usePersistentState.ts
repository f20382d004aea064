import { useEffect, useState } from "react";

/** Like `useState`, but kept in localStorage as JSON. Another `key` gives another value. */
export function usePersistentState<T>(key: string, initial: T | (() => T)) {
  const [value, setValue] = useState(() => load(key, initial));
  const [loadedKey, setLoadedKey] = useState(key);

  if (key !== loadedKey) {
    setLoadedKey(key);
    setValue(load(key, initial));
  }

  useEffect(() => {
    try {
      localStorage.setItem(key, JSON.stringify(value));
    } catch {
      // Storage is full or blocked, so the value lasts only until the page closes.
    }
  }, [key, value]);

  return [value, setValue] as const;
}

function load<T>(key: string, initial: T | (() => T)): T {
  try {
    const stored = localStorage.getItem(key);
    if (stored !== null) return JSON.parse(stored) as T;
  } catch {
    // Blocked or damaged storage counts as empty.
  }
  return initial instanceof Function ? initial() : initial;
}
