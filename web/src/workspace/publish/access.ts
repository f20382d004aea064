// The rules of the form for a site's name, domain and access.

import type { SiteAccess, SiteSettings, SiteSettingsChanges } from "@/api/generated";

type Saved = Pick<SiteSettings, "access" | "name" | "domain">;

export interface Draft {
  access: SiteAccess;
  name: string;
  domain: string;
  password: string;
}

const NAME = /^[a-z\d-]{3,40}$/;

/** `null` if nothing was typed. Addresses ignore case, and a phone's keyboard adds capitals. */
export const tidy = (typed: string) => typed.trim().toLowerCase() || null;

export const showsSecretLink = ({ access, name, domain }: Saved) => access === "link" || (!name && !domain);

export function draftOf({ access, name, domain }: Saved): Draft {
  return { access, name: name ?? "", domain: domain ?? "", password: "" };
}

/** Only what differs, so that saving again shuts nobody out. */
export function changesOf(saved: Saved, draft: Draft): SiteSettingsChanges {
  const changes: SiteSettingsChanges = {};
  if (draft.access !== saved.access) changes.access = draft.access;
  if (tidy(draft.name) !== saved.name) changes.name = tidy(draft.name);
  if (tidy(draft.domain) !== saved.domain) changes.domain = tidy(draft.domain);
  if (draft.access === "password" && draft.password) changes.password = draft.password;
  return changes;
}

/** Why the draft cannot be saved, or `null` if it can. */
export function problemWith(saved: Saved, draft: Draft): string | null {
  const { access, name, domain, password } = changesOf(saved, draft);
  if (name && !NAME.test(name)) return "A name has 3 to 40 characters: letters from a to z, digits and hyphens.";
  if ((name || domain) && draft.access === "link")
    return "Anyone can guess a name or a domain, so it can’t be a secret link. Choose “Anyone” or “People with the password”.";
  if (access === "password" && !password) return "Choose a password for visitors.";
  return null;
}

/** The warning beside the address may have scrolled out of sight by now. */
export function describeSaved({ url, isLocal }: Pick<SiteSettings, "url" | "isLocal">, isPublished: boolean): string {
  if (!isPublished) return "Saved. It applies once the app is published.";
  return isLocal ? `Saved. On this computer only, the app is at ${url}` : `Saved. The link to send is ${url}`;
}
