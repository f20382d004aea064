// Unfinished work that outlives its tab. Each entry has a key of its own, so that one tab never writes over the rest.

import { toast } from "sonner";
import { create } from "zustand";

/** Where lib/owner.ts notes whose things the browser and the tab hold. */
const OWNER = "siesta:owner";

let tabOwner: string | null = null;

/** After a sign-out has erased the storage, a late write must not leave something for the next person. */
function isOwnersTab() {
  tabOwner ??= sessionStorage.getItem(OWNER);
  return tabOwner === null || tabOwner === localStorage.getItem(OWNER);
}

export function warnNotKept() {
  toast.warning(
    "This browser’s storage is full or blocked. What you have not sent will be lost if you close the tab.",
    {
      id: "not kept",
    },
  );
}

function read<Value>(key: string): Value | undefined {
  try {
    return (JSON.parse(localStorage.getItem(key) ?? "null") as Value | null) ?? undefined;
  } catch {
    return undefined;
  }
}

function write(key: string, value: unknown) {
  try {
    if (value === undefined) localStorage.removeItem(key);
    else if (isOwnersTab()) localStorage.setItem(key, JSON.stringify(value));
  } catch {
    if (value !== undefined) warnNotKept();
  }
}

/**
 * Values by name. With `"shared"` an open tab follows the others' changes, so that a message sent in one leaves them
 * all. With `"per tab"` a tab reads a value once, and from then on has its own.
 */
export function createKept<Value>(kind: string, sharing: "shared" | "per tab") {
  const prefix = `siesta:${kind}:`;
  const known = new Map<string, Value | undefined>();
  const useChanges = create(() => 0);

  function get(name: string): Value | undefined {
    if (!known.has(name)) known.set(name, read<Value>(prefix + name));
    return known.get(name);
  }

  function setInTab(name: string, value: Value | undefined) {
    known.set(name, value);
    useChanges.setState((changes) => changes + 1);
  }

  function set(name: string, value: Value | undefined) {
    write(prefix + name, value);
    setInTab(name, value);
  }

  if (sharing === "shared")
    addEventListener("storage", ({ key }) => {
      if (key?.startsWith(prefix)) setInTab(key.slice(prefix.length), read<Value>(key));
    });

  const useValue = (name: string) => useChanges(() => get(name));
  return { get, set, setInTab, useValue };
}
