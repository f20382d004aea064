import { useQuery } from "@tanstack/react-query";
import type { Reset } from "@/api/generated";
import { refreshAccounts, resetsQuery } from "@/api/queries";
import { api } from "@/api/routes";
import { Button } from "@/ui/Button";
import { Confirm } from "@/ui/Confirm";
import { Unloaded } from "@/ui/Placeholder";
import { Row, Rows, Section } from "@/ui/Section";
import { nameOf, useAccount, useLinkDetail } from "./names";

const OPEN = "Each opens an account to whoever holds it. It ends when its maker stops being an admin.";
const NONE = "None is open. Make one from an account’s menu.";

export function ResetLinks() {
  const list = useQuery(resetsQuery);
  return (
    <Section title="Reset links" text={list.data?.resets.length === 0 ? NONE : OPEN}>
      {list.error && <Unloaded query={list} />}
      <Rows>
        {list.data?.resets.map((reset) => (
          <ResetRow key={reset.resetId} reset={reset} />
        ))}
      </Rows>
    </Section>
  );
}

function ResetRow({ reset }: { reset: Reset }) {
  const account = useAccount(reset.userId);
  const name = account ? nameOf(account) : "A new account";
  return (
    <Row title={name} detail={useLinkDetail(reset)}>
      <Confirm
        title="Withdraw this reset link?"
        description="The link stops working, and the password stays as it is. You can make a new one."
        action="Withdraw"
        onConfirm={() => api.withdrawReset(reset.resetId).finally(refreshAccounts)}
      >
        {(ask) => (
          <Button look="quiet" aria-label={`Withdraw the reset link for ${name}`} onClick={ask}>
            Withdraw
          </Button>
        )}
      </Confirm>
    </Row>
  );
}
