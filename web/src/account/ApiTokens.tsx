import { useMutation, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import type { ApiToken } from "@/api/generated";
import { queryClient, tokensQuery } from "@/api/queries";
import { api } from "@/api/routes";
import { formatAgo } from "@/lib/format";
import { Button } from "@/ui/Button";
import { Confirm } from "@/ui/Confirm";
import { Field } from "@/ui/Field";
import { InlineForm } from "@/ui/Form";
import { Unloaded } from "@/ui/Placeholder";
import { SecretDialog } from "@/ui/SecretDialog";
import { Row, Rows, Section } from "@/ui/Section";

const refresh = () => queryClient.invalidateQueries(tokensQuery);

export function ApiTokens() {
  const list = useQuery(tokensQuery);
  const [name, setName] = useState("");
  const create = useMutation({
    mutationFn: api.createToken,
    meta: { showsOwnError: true },
    // The token has no business in a cache.
    gcTime: 0,
    onSuccess() {
      setName("");
      void refresh();
    },
  });

  return (
    <Section title="API tokens" text="A token lets a script or the command line act as you.">
      {list.error && <Unloaded query={list} />}
      <Rows>
        {list.data?.tokens.map((token) => (
          <TokenRow key={token.tokenId} {...token} />
        ))}
      </Rows>
      <InlineForm
        action="Create token"
        error={create.error?.message}
        busy={create.isPending}
        onSubmit={() => create.mutate({ name: name.trim() })}
      >
        <Field label="Name of a new token" required value={name} onChange={(event) => setName(event.target.value)} />
      </InlineForm>
      {create.data && (
        <SecretDialog
          title="Your new token"
          description="Copy it now. It is never shown again."
          label="Token"
          secret={create.data.token}
          onClose={create.reset}
        />
      )}
    </Section>
  );
}

function TokenRow({ tokenId, name, createdAt }: ApiToken) {
  return (
    <Row title={name} detail={`Made ${formatAgo(createdAt)}`}>
      <Confirm
        title={`Revoke “${name}”?`}
        description="Whatever uses this token stops working at once. It can’t be brought back."
        action="Revoke"
        onConfirm={() => api.revokeToken(tokenId).finally(refresh)}
      >
        {(ask) => (
          <Button look="quiet" aria-label={`Revoke ${name}`} onClick={ask}>
            Revoke
          </Button>
        )}
      </Confirm>
    </Row>
  );
}
