import type { EnvNames, EnvScope } from "@/api/generated";

// The server's redactor has the same list.
const PUBLIC_NAME = /^(VITE|NEXT_PUBLIC|NUXT_PUBLIC|EXPO_PUBLIC|PUBLIC|REACT_APP|VUE_APP|GATSBY)_/;

export const SCOPE_CHOICES = [
  { value: "both", label: "The preview and the live app" },
  { value: "preview", label: "Only the preview" },
  { value: "live", label: "Only the live app" },
] as const;

const LABEL_ENDINGS = { both: "", preview: " for the preview", live: " for the live app" };

export interface EnvValue {
  name: string;
  scope: EnvScope;
  /** Tells it from a value of the same name in another scope. */
  label: string;
  detail: string;
}

function describeUse(name: string, scope: EnvScope, { previewNames, liveNames }: EnvNames): string {
  if (scope === "preview") return "Preview only";
  if (scope === "live") return "Live only";
  const previewHasOwn = previewNames.includes(name);
  const liveHasOwn = liveNames.includes(name);
  if (previewHasOwn && liveHasOwn) return "Set for both, but each uses its own";
  if (previewHasOwn) return "Set for both, but the preview uses its own";
  if (liveHasOwn) return "Set for both, but the live app uses its own";
  return "Preview and live";
}

/** By name, so that a value sits beside those that override it. */
export function listValues(env: EnvNames): EnvValue[] {
  const describe = (scope: EnvScope) => (name: string) => ({
    name,
    scope,
    label: name + LABEL_ENDINGS[scope],
    detail: `${describeUse(name, scope, env)}. ${PUBLIC_NAME.test(name) ? "Visitors can read it." : "Value hidden."}`,
  });
  return [
    ...env.names.map(describe("both")),
    ...env.previewNames.map(describe("preview")),
    ...env.liveNames.map(describe("live")),
  ].sort((a, b) => a.name.localeCompare(b.name));
}
