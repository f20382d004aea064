import { useEffect, useState } from "react";

/**
 * Like `useState`, but kept in localStorage as JSON. Another `key` gives another value.
 * While a value cannot be saved, a warning at the top of the page says so.
 */
export function usePersistentState<T>(key: string, initial: T | (() => T)) {
  const [value, setValue] = useState(() => load(key, initial));
  const [loadedKey, setLoadedKey] = useState(key);

  if (key !== loadedKey) {
    setLoadedKey(key);
    setValue(load(key, initial));
  }

  useEffect(() => save(key, value), [key, value]);

  return [value, setValue] as const;
}

/** The values that storage has refused. They last until the page closes. */
const unsaved = new Map<string, unknown>();
let warning: HTMLElement | undefined;

function load<T>(key: string, initial: T | (() => T)): T {
  if (unsaved.has(key)) return unsaved.get(key) as T;
  try {
    const stored = localStorage.getItem(key);
    if (stored !== null) return JSON.parse(stored) as T;
  } catch {
    // Blocked or damaged storage counts as empty.
  }
  return initial instanceof Function ? initial() : initial;
}

/** Also tries the refused values again, because this one may have made room. */
function save(key: string, value: unknown) {
  unsaved.delete(key);
  let refusal: unknown;
  for (const [eachKey, eachValue] of [[key, value] as const, ...unsaved]) {
    try {
      localStorage.setItem(eachKey, JSON.stringify(eachValue));
      unsaved.delete(eachKey);
    } catch (error) {
      unsaved.set(eachKey, eachValue);
      refusal = error;
    }
  }
  if (unsaved.size > 0) warn(refusal);
  else warning?.remove();
}

function warn(refusal: unknown) {
  const isFull = refusal instanceof DOMException && refusal.name === "QuotaExceededError";
  const advice = isFull
    ? "This browser's storage is full: delete something to make room."
    : "This browser would not store them: allow this site to keep data.";
  const text = `Your latest changes are not saved, and will be lost when this page closes. ${advice}`;
  warning ??= document.createElement("p");
  warning.setAttribute("role", "alert");
  warning.className = "sticky top-0 z-50 bg-destructive px-4 py-3 text-center text-sm text-destructive-foreground";
  // A screen reader repeats an alert each time that it is set.
  if (warning.textContent !== text) warning.textContent = text;
  if (!warning.isConnected) document.body.prepend(warning);
}
