import { useState } from "react";
import { useLocation, useNavigate } from "react-router";
import { Form } from "@/components/Form";
import { Field, Input, toast } from "@/components/ui";
import { api, call } from "@/lib/api";
import { AccountCard } from "./AccountCard";
import { useAccount } from "./session";

const BACK = [{ to: "/sign-in", label: "Back to sign in" }];

export function ForgotPassword() {
  const account = useAccount();
  const [sentTo, setSentTo] = useState<string>();

  async function send({ email }: Record<string, string>) {
    await call(api.account["forgot-password"].$post({ json: { email } }));
    setSentTo(email);
  }

  if (sentTo)
    return (
      <AccountCard
        title="Check your mail"
        description={`We sent a mail to ${sentTo} that says what to do next.`}
        links={BACK}
      />
    );
  if (!account.data?.canSendMail) {
    return (
      <AccountCard
        title="Reset your password"
        description="This app cannot send mail. Ask an admin to make a reset link for you."
        links={BACK}
      />
    );
  }
  return (
    <AccountCard title="Reset your password" description="Enter the address that you signed up with." links={BACK}>
      <Form submit="Send reset link" onSubmit={send}>
        {(errors) => (
          <Field label="Email" error={errors.email}>
            <Input name="email" type="email" autoComplete="email" required />
          </Field>
        )}
      </Form>
    </AccountCard>
  );
}

export function ResetPassword() {
  const token = useLocation().hash.slice(1);
  const navigate = useNavigate();

  function finish() {
    toast("Your password is changed.");
    void navigate("/sign-in", { replace: true });
  }

  return (
    <AccountCard title="Choose a new password" links={[{ to: "/forgot-password", label: "Ask for a new link" }]}>
      <Form
        submit="Change password"
        onSubmit={({ password }) => call(api.account["reset-password"].$post({ json: { token, password } }))}
        onDone={finish}
      >
        {(errors) => (
          <Field label="New password" hint="At least 8 characters." error={errors.password}>
            <Input name="password" type="password" autoComplete="new-password" required />
          </Field>
        )}
      </Form>
    </AccountCard>
  );
}
