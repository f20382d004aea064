import { useMutation, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { useNoSharedModel } from "@/account/useNoSharedModel";
import type { Invitation } from "@/api/generated";
import { invitationsQuery, queryClient, useAuthOptions } from "@/api/queries";
import { api } from "@/api/routes";
import { linkWithCode } from "@/entry/linkCode";
import { formatMoment } from "@/lib/format";
import { Button } from "@/ui/Button";
import { Confirm } from "@/ui/Confirm";
import { Field } from "@/ui/Field";
import { InlineForm } from "@/ui/Form";
import { Unloaded } from "@/ui/Placeholder";
import { SecretDialog } from "@/ui/SecretDialog";
import { Row, Rows, Section } from "@/ui/Section";
import { useLinkDetail } from "./names";

const CLOSED = "Sign-up is closed. To invite people, start Siesta with SIESTA_SIGNUP=invite.";
const OPEN = "Each is a link that you send yourself. Siesta does not mail invitations.";
const NO_MODEL = "No model is shared yet, so they would need a key of their own. See “Shared models” on this page.";
const refresh = () => queryClient.invalidateQueries(invitationsQuery);

export function Invitations() {
  const list = useQuery(invitationsQuery);
  const closed = useAuthOptions()?.signup === "closed";
  return (
    <Section title="Invitations" text={closed ? CLOSED : OPEN}>
      {list.error && <Unloaded query={list} />}
      <Rows>
        {list.data?.invitations.map((invitation) => (
          <InvitationRow key={invitation.invitationId} {...invitation} />
        ))}
      </Rows>
      {!closed && <Invite />}
    </Section>
  );
}

function Invite() {
  const [email, setEmail] = useState("");
  const warning = useNoSharedModel() ? ` ${NO_MODEL}` : "";
  const invite = useMutation({
    mutationFn: api.invite,
    meta: { showsOwnError: true },
    // The code has no business in a cache.
    gcTime: 0,
    onSuccess() {
      setEmail("");
      void refresh();
    },
  });

  return (
    <>
      <InlineForm
        action="Invite"
        error={invite.error?.message}
        busy={invite.isPending}
        onSubmit={() => invite.mutate({ email: email || undefined })}
      >
        <Field
          label="Only for this email"
          type="email"
          placeholder="Anyone with the link"
          value={email}
          onChange={(event) => setEmail(event.target.value)}
        />
      </InlineForm>
      {invite.data && (
        <SecretDialog
          title="Invitation link"
          description={`Copy it now. It works once, until ${formatMoment(invite.data.expiresAt)}.${warning}`}
          label="Link"
          secret={linkWithCode("join", invite.data.code)}
          onClose={invite.reset}
        />
      )}
    </>
  );
}

function InvitationRow({ invitationId, email, ...link }: Invitation) {
  return (
    <Row title={email ?? "Anyone with the link"} detail={useLinkDetail(link)}>
      <Confirm
        title="Withdraw this invitation?"
        description={`The link for ${email ?? "anyone"} stops working. You can make a new one.`}
        action="Withdraw"
        onConfirm={() => api.withdrawInvitation(invitationId).finally(refresh)}
      >
        {(ask) => (
          <Button look="quiet" aria-label={`Withdraw the invitation for ${email ?? "anyone"}`} onClick={ask}>
            Withdraw
          </Button>
        )}
      </Confirm>
    </Row>
  );
}
