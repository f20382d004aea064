import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { toast } from "sonner";
import type { Me } from "@/api/generated";
import { meQuery, queryClient, refreshChannels, tokensQuery } from "@/api/queries";
import { api } from "@/api/routes";
import { Checkbox } from "@/ui/Checkbox";
import { EmailField, NewPasswordField, PasswordField } from "@/ui/Credentials";
import { Form } from "@/ui/Form";
import { Section } from "@/ui/Section";

function describeEnding({ admin }: Me) {
  const links = admin ? " The invitations and reset links that you made are withdrawn." : "";
  return `Do this if someone else may have been in your account. It removes your API tokens, your ways of being notified, and your link to single sign-on.${links}`;
}

export function Password({ me }: { me: Me }) {
  const [email, setEmail] = useState("");
  const [current, setCurrent] = useState("");
  const [password, setPassword] = useState("");
  const [chosen, setChosen] = useState<boolean>();
  const endOtherAccess = chosen ?? me.hasPassword;
  const needsEmail = me.email === null;
  const needsCurrent = me.hasPassword && !me.operator;

  const change = useMutation({
    mutationFn: () =>
      api.changePassword({
        password,
        currentPassword: needsCurrent ? current : undefined,
        email: needsEmail ? email : undefined,
        endOtherAccess,
      }),
    meta: { showsOwnError: true },
    async onSuccess() {
      await Promise.all([
        queryClient.invalidateQueries(meQuery),
        queryClient.invalidateQueries(tokensQuery),
        refreshChannels(),
      ]);
      setChosen(undefined);
      setCurrent("");
      setPassword("");
      toast.success("Your password is saved.");
    },
  });

  return (
    <Section
      title="Password"
      text={me.hasPassword ? "Changing it signs out your other browsers." : "Set one to sign in with your email."}
    >
      <Form
        action={me.hasPassword ? "Change password" : "Set password"}
        error={change.error?.message}
        busy={change.isPending}
        onSubmit={() => change.mutate()}
      >
        {needsEmail && <EmailField value={email} onChange={setEmail} />}
        {needsCurrent && <PasswordField label="Current password" value={current} onChange={setCurrent} />}
        <NewPasswordField label="New password" value={password} onChange={setPassword} />
        <Checkbox
          label="End every other way in"
          hint={describeEnding(me)}
          checked={endOtherAccess}
          onChange={setChosen}
        />
      </Form>
    </Section>
  );
}
