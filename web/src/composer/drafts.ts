// Text being written.

import { createKept } from "./kept";

const drafts = createKept<string>("draft", "shared");

export const useDraft = (name: string) => drafts.useValue(name) ?? "";
export const setDraft = (name: string, text: string) => drafts.set(name, text || undefined);

/** Puts a message back in front of whatever was typed since. */
export function restoreDraft(name: string, text: string) {
  const typedSince = drafts.get(name)?.trim();
  setDraft(name, typedSince && typedSince !== text ? `${text}\n\n${typedSince}` : text);
}
