import { useLocationProperty } from "wouter/use-browser-location";

/** The code of an invitation or reset link. It is in the fragment, which reaches no server's log. */
export const useLinkCode = () => useLocationProperty(() => location.hash.slice(1));

export const linkWithCode = (page: "join" | "reset", code: string) => `${location.origin}/${page}#${code}`;
