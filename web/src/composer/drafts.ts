// Text being written. It outlives a reload, and stays in its own tab.

import { create } from "zustand";
import { createJSONStorage, persist } from "zustand/middleware";

const useDrafts = create(
  persist<Record<string, string>>(() => ({}), {
    name: "siesta:drafts",
    storage: createJSONStorage(() => sessionStorage),
  }),
);

export const useDraft = (name: string) => useDrafts((drafts) => drafts[name] ?? "");
export const setDraft = (name: string, text: string) => useDrafts.setState({ [name]: text });

/** Puts a message back in front of whatever was typed since. */
export function restoreDraft(name: string, text: string) {
  const typedSince = useDrafts.getState()[name]?.trim();
  setDraft(name, typedSince && typedSince !== text ? `${text}\n\n${typedSince}` : text);
}
