import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import type { SiteSettings, SiteSettingsChanges } from "@/api/generated";
import { queryClient, refreshSite, siteSettingsQuery } from "@/api/queries";
import { api } from "@/api/routes";
import { Field } from "@/ui/Field";
import { Form } from "@/ui/Form";
import { RadioGroup } from "@/ui/RadioGroup";
import { useProjectId } from "../store";
import { changesOf, describeSaved, draftOf, problemWith, showsSecretLink, tidy, type Draft } from "./access";
import { ReplaceSecretLink } from "./ReplaceSecretLink";

const ACCESS_CHOICES = [
  { value: "link", label: "People with the secret link", hint: "A name or a domain does not lead to it." },
  { value: "public", label: "Anyone", hint: "At its name and its domain, if it has them." },
  { value: "password", label: "People with the password", hint: "One password for all, which you pass on." },
] as const;

export function AccessForm({ saved, isPublished }: { saved: SiteSettings; isPublished: boolean }) {
  const projectId = useProjectId();
  // Only what was touched, so that the other fields follow what is saved.
  const [edits, setEdits] = useState<Partial<Draft>>({});
  const [problem, setProblem] = useState<string | null>(null);
  const draft = { ...draftOf(saved), ...edits };
  const change = useMutation({
    mutationFn: (changes: SiteSettingsChanges) => api.changeSiteSettings(projectId, changes),
    meta: { showsOwnError: true },
    // The password is not to linger in the cache.
    gcTime: 0,
    async onSuccess(settings) {
      queryClient.setQueryData(siteSettingsQuery(projectId).queryKey, settings);
      setEdits({});
      await refreshSite(projectId);
    },
  });

  function edit(fields: Partial<Draft>) {
    setEdits({ ...edits, ...fields });
    setProblem(null);
    if (!change.isPending) change.reset();
  }

  function save() {
    const found = problemWith(saved, draft);
    setProblem(found);
    if (!found) change.mutate(changesOf(saved, draft));
  }

  const named = saved.namePattern.replace("NAME", () => tidy(draft.name) ?? "your-name");
  return (
    <>
      <Form action="Save" error={problem ?? change.error?.message} busy={change.isPending} onSubmit={save}>
        <Field
          label="Name"
          hint={`Optional. It gives the app the address ${named}`}
          autoCapitalize="off"
          value={draft.name}
          onChange={(event) => edit({ name: event.target.value })}
        />
        <Field
          label="Your own domain"
          hint="Optional. Where you bought it, point its DNS at this server. It gets https if Siesta was set up as its guide docs/server.md says."
          placeholder="book.example.com"
          inputMode="url"
          autoCapitalize="off"
          value={draft.domain}
          onChange={(event) => edit({ domain: event.target.value })}
        />
        <RadioGroup
          label="Who can open it"
          value={draft.access}
          choices={ACCESS_CHOICES}
          onChange={(access) => edit({ access })}
        />
        {draft.access === "password" && (
          <Field
            label="Password for visitors"
            hint={
              saved.access === "password"
                ? "Leave it empty to keep the present one. A new one shuts out everyone who gave the old."
                : "At least 8 characters. Siesta never shows it again."
            }
            type="password"
            autoComplete="new-password"
            value={draft.password}
            onChange={(event) => edit({ password: event.target.value })}
          />
        )}
      </Form>
      <p aria-live="polite" className="text-small wrap-anywhere">
        {change.isSuccess && describeSaved(saved, isPublished)}
      </p>
      {isPublished && !showsSecretLink(saved) && (
        <>
          <p className="text-small text-muted">
            The app also has its secret link. Replacing that leaves the name and the domain as they are.
          </p>
          <ReplaceSecretLink what="secret link" />
        </>
      )}
    </>
  );
}
