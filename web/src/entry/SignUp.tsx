import { useState } from "react";
import { Link } from "wouter";
import { useAuthOptions } from "@/api/queries";
import { api } from "@/api/routes";
import { EmailField, NewPasswordField } from "@/ui/Credentials";
import { Form } from "@/ui/Form";
import { Door } from "./Door";
import { useLinkCode } from "./linkCode";
import { ReplacesUser } from "./ReplacesUser";
import { SingleSignOn } from "./SingleSignOn";
import { useEnter } from "./useEnter";
import { useLinkCheck } from "./useLinkCheck";

const FOOTER = (
  <Link href="/" className="link">
    I already have an account
  </Link>
);

/** With an invitation if the address holds one. */
export function SignUp() {
  const invitation = useLinkCode() || undefined;
  const signup = useAuthOptions()?.signup;
  const link = useLinkCheck("invitation", invitation ?? "");
  const [typedEmail, setEmail] = useState<string>();
  const email = typedEmail ?? link.email ?? "";
  const [password, setPassword] = useState("");
  const { enter, error, busy } = useEnter(api.signUp);

  if (signup === "closed")
    return <Door name="Join" title="Sign-up is closed" text="This server takes no new accounts." footer={FOOTER} />;
  if (signup === "invite" && !invitation)
    return (
      <Door name="Join" title="By invitation" text="Ask an admin for a link, and open all of it." footer={FOOTER} />
    );
  if (link.isLoading) return null;
  if (link.refusal)
    return <Door name="Join" title="This invitation no longer works" text={link.refusal} footer={FOOTER} />;
  return (
    <Door
      name="Join"
      title={invitation ? "You’re invited" : "Make yourself at home"}
      text="Create an account, and start building apps of your own."
      footer={FOOTER}
    >
      <ReplacesUser />
      <Form action="Create account" error={error} busy={busy} onSubmit={() => enter({ email, password, invitation })}>
        <EmailField value={email} onChange={setEmail} />
        <NewPasswordField label="Password" value={password} onChange={setPassword} />
      </Form>
      <SingleSignOn invitation={invitation} />
    </Door>
  );
}
