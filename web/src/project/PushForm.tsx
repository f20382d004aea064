import { useMutation, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import type { Pushed, PushRequest, SessionId } from "@/api/generated";
import { hasCode } from "@/api/http";
import { api } from "@/api/routes";
import { shortSha } from "@/lib/format";
import { Checkbox } from "@/ui/Checkbox";
import { Field } from "@/ui/Field";
import { Form } from "@/ui/Form";
import { RemoteFields } from "./RemoteFields";

export interface PushProps {
  sessionId: SessionId;
  /** Left out where no log is open, and then looked up. */
  latestPush?: Pushed | null;
}

async function findLatestPush(sessionId: SessionId): Promise<Pushed | null> {
  let latest: Pushed | null = null;
  for (let after = 0; ;) {
    const { events, head } = await api.events(sessionId, after);
    latest = events.findLast((event) => event.type === "session.pushed")?.payload ?? latest;
    after = events.at(-1)?.seq ?? head;
    if (after >= head) return latest;
  }
}

export function PushForm({ sessionId, latestPush }: PushProps) {
  const found = useQuery({
    queryKey: ["push", sessionId],
    queryFn: () => findLatestPush(sessionId),
    enabled: latestPush === undefined,
    staleTime: Infinity,
    gcTime: 0,
  });
  const [typed, setTyped] = useState<{ url?: string; branch?: string }>({});
  const [token, setToken] = useState("");
  // The consent is for one remote, and lapses when another is typed.
  const [secretsAllowedAt, setSecretsAllowedAt] = useState<string>();
  const { url, branch } = { url: "", branch: "main", ...(latestPush ?? found.data), ...typed };
  const push = useMutation({
    mutationFn: (request: PushRequest) => api.push(sessionId, request),
    meta: { showsOwnError: true },
    // The token is not to linger in the cache.
    gcTime: 0,
  });
  const allowSecrets = secretsAllowedAt === url;

  return (
    <Form
      action="Push"
      error={push.error?.message}
      busy={push.isPending}
      onSubmit={() =>
        push.mutate({ url: url.trim(), branch: branch.trim(), token: token.trim() || undefined, allowSecrets })
      }
    >
      <RemoteFields
        url={url}
        token={token}
        onUrlChange={(next) => setTyped({ ...typed, url: next })}
        onTokenChange={setToken}
      />
      <Field
        label="Branch"
        required
        autoCapitalize="off"
        value={branch}
        onChange={(event) => setTyped({ ...typed, branch: event.target.value })}
      />
      {(allowSecrets || hasCode(push.error, "holds_secrets")) && (
        <Checkbox
          label="Push the secrets too"
          hint="Whoever can read the repository can then read them."
          checked={allowSecrets}
          onChange={(checked) => setSecretsAllowedAt(checked ? url : undefined)}
        />
      )}
      <output className="text-small wrap-anywhere text-good empty:absolute">
        {push.data && `Pushed ${shortSha(push.data.commitSha)} to ${push.data.branch}.`}
      </output>
    </Form>
  );
}
