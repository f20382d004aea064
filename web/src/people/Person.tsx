import { useMutation } from "@tanstack/react-query";
import { Ellipsis, Gauge, KeyRound, Shield, ShieldOff, UserCheck, UserX } from "lucide-react";
import { useState } from "react";
import { describeAllowance } from "@/account/allowance";
import type { Account, AccountChanges } from "@/api/generated";
import { refreshAccounts, useMe } from "@/api/queries";
import { api } from "@/api/routes";
import { linkWithCode } from "@/entry/linkCode";
import { formatMoment } from "@/lib/format";
import { Badge } from "@/ui/Badge";
import { IconButton } from "@/ui/Button";
import { ConfirmDialog } from "@/ui/Confirm";
import { Menu, MenuItem, MenuSeparator } from "@/ui/Menu";
import { SecretDialog } from "@/ui/SecretDialog";
import { Row } from "@/ui/Section";
import { demotion, disabling, promotion, type AccountChange } from "./accountChanges";
import { AllowanceDialog } from "./AllowanceDialog";
import { nameOf } from "./names";

export function Person({ account }: { account: Account }) {
  const { userId, operator, admin, disabled } = account;
  const isMe = useMe()?.userId === userId;
  const name = nameOf(account);
  return (
    <Row title={isMe ? `${name} (you)` : name} detail={operator ? "Runs this server" : describeAllowance(account)}>
      <div className="flex gap-1 max-sm:flex-col max-sm:items-end">
        {admin && <Badge>{operator ? "Operator" : "Admin"}</Badge>}
        {disabled && <Badge tone="bad">Disabled</Badge>}
      </div>
      {!operator && !isMe && <PersonMenu account={account} name={name} />}
    </Row>
  );
}

function PersonMenu({ account, name }: { account: Account; name: string }) {
  const { userId, admin, disabled } = account;
  const [settingAllowance, setSettingAllowance] = useState(false);
  const [asked, setAsked] = useState<AccountChange | null>(null);
  const change = (changes: AccountChanges) => api.changeAccount(userId, changes).finally(refreshAccounts);
  const enable = useMutation({ mutationFn: () => change({ disabled: false }) });
  const resetLink = useMutation({
    mutationFn: () => api.createReset(userId),
    gcTime: 0,
    onSuccess: () => void refreshAccounts(),
  });

  return (
    <>
      <Menu align="end" trigger={<IconButton label={`Manage ${name}`} icon={Ellipsis} />}>
        <MenuItem icon={Gauge} onSelect={() => setSettingAllowance(true)}>
          Set allowance
        </MenuItem>
        {!disabled && (
          <MenuItem icon={KeyRound} disabled={resetLink.isPending} onSelect={() => resetLink.mutate()}>
            Make a reset link
          </MenuItem>
        )}
        <MenuItem icon={admin ? ShieldOff : Shield} onSelect={() => setAsked(admin ? demotion(name) : promotion(name))}>
          {admin ? "Remove as admin" : "Make admin"}
        </MenuItem>
        <MenuSeparator />
        <MenuItem
          icon={disabled ? UserCheck : UserX}
          danger={!disabled}
          onSelect={() => (disabled ? enable.mutate() : setAsked(disabling(name)))}
        >
          {disabled ? "Enable" : "Disable"}
        </MenuItem>
      </Menu>
      {asked && <ConfirmDialog {...asked} onConfirm={() => change(asked.changes)} onClose={() => setAsked(null)} />}
      {settingAllowance && <AllowanceDialog account={account} name={name} onClose={() => setSettingAllowance(false)} />}
      {resetLink.data && (
        <SecretDialog
          title={`Reset link for ${name}`}
          description={`Whoever opens it can set the password, which ends every other way into the account. It works once, until ${formatMoment(resetLink.data.expiresAt)}.`}
          label="Link"
          secret={linkWithCode("reset", resetLink.data.code)}
          onClose={resetLink.reset}
        />
      )}
    </>
  );
}
