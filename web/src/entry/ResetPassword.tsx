import { useState } from "react";
import { Link } from "wouter";
import { api } from "@/api/routes";
import { NewPasswordField } from "@/ui/Credentials";
import { Form } from "@/ui/Form";
import { Door } from "./Door";
import { useLinkCode } from "./linkCode";
import { ReplacesUser } from "./ReplacesUser";
import { useEnter } from "./useEnter";
import { useLinkCheck } from "./useLinkCheck";

const FOOTER = (
  <Link href="/" className="link">
    Keep my password
  </Link>
);

export function ResetPassword() {
  const code = useLinkCode();
  const link = useLinkCheck("reset", code);
  const [password, setPassword] = useState("");
  const { enter, error, busy } = useEnter(api.resetPassword);

  if (!code)
    return <Door name="Reset" title="Half a link" text="Open all of the link that you were given." footer={FOOTER} />;
  if (link.isLoading) return null;
  if (link.refusal) return <Door name="Reset" title="This link no longer works" text={link.refusal} footer={FOOTER} />;
  return (
    <Door
      name="Reset"
      title="Choose a new password"
      text="This link works once, and signs you in. It also signs out your other browsers, revokes your API tokens and unlinks single sign-on."
      footer={FOOTER}
    >
      <ReplacesUser />
      <Form action="Set password" error={error} busy={busy} onSubmit={() => enter({ code, password })}>
        <NewPasswordField label="New password" value={password} onChange={setPassword} />
      </Form>
    </Door>
  );
}
