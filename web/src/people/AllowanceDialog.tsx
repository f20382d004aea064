import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import type { Account } from "@/api/generated";
import { refreshAccounts } from "@/api/queries";
import { api } from "@/api/routes";
import { formatUsd } from "@/lib/format";
import { parseCap } from "@/project/caps";
import { Dialog } from "@/ui/Dialog";
import { Field } from "@/ui/Field";
import { Form } from "@/ui/Form";

const NOT_AN_AMOUNT = "An allowance is a number of dollars, such as 2.50.";

const describeDefault = ({ allowanceUsd }: Account) =>
  `The default: ${allowanceUsd === null ? "no limit" : formatUsd(allowanceUsd)}`;

export function AllowanceDialog({ account, name, onClose }: { account: Account; name: string; onClose: () => void }) {
  const [typed, setTyped] = useState(account.hasOwnAllowance ? String(account.allowanceUsd ?? "") : "");
  const [unreadable, setUnreadable] = useState(false);
  const change = useMutation({
    mutationFn: (allowanceUsd: number | null) => api.changeAccount(account.userId, { allowanceUsd }),
    meta: { showsOwnError: true },
    onSuccess: refreshAccounts,
  });

  function save() {
    const amount = parseCap(typed);
    setUnreadable(amount === undefined);
    if (amount !== undefined) change.mutate(amount, { onSuccess: onClose });
  }

  return (
    <Dialog
      title={`Allowance for ${name}`}
      description={`What they may spend on the shared models in a calendar month. They have spent ${formatUsd(account.allowanceSpentUsd)} in this one.`}
      onClose={onClose}
    >
      <Form
        action="Save"
        error={unreadable ? NOT_AN_AMOUNT : change.error?.message}
        busy={change.isPending}
        onSubmit={save}
      >
        <Field
          label="Dollars a month"
          hint="Leave it empty to follow the server’s default."
          placeholder={account.hasOwnAllowance ? undefined : describeDefault(account)}
          inputMode="decimal"
          value={typed}
          onChange={(event) => setTyped(event.target.value)}
        />
      </Form>
    </Dialog>
  );
}
