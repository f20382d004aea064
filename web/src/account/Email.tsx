import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { toast } from "sonner";
import type { Me } from "@/api/generated";
import { meQuery, queryClient, useAuthOptions } from "@/api/queries";
import { api } from "@/api/routes";
import { PasswordField } from "@/ui/Credentials";
import { Field } from "@/ui/Field";
import { Form } from "@/ui/Form";
import { Section } from "@/ui/Section";

const PURPOSE = "You sign in with it, and others share projects with you by it.";

export function Email({ me }: { me: Me }) {
  // An account's first email is given with its first password.
  if (me.email === null) return null;
  if (!me.hasPassword) return <Section title="Email" text="To change it, first set a password." />;
  return (
    <Section title="Email" text={PURPOSE}>
      <EmailForm isAdmin={me.admin} />
    </Section>
  );
}

function EmailForm({ isAdmin }: { isAdmin: boolean }) {
  const needsInvitation = useAuthOptions()?.signup !== "open" && !isAdmin;
  const [link, setLink] = useState("");
  const [email, setEmail] = useState("");
  const [password, setPassword] = useState("");
  const change = useMutation({
    mutationFn: () => api.changeEmail({ email, password, invitation: link.split("#").at(-1) || undefined }),
    meta: { showsOwnError: true },
    async onSuccess() {
      await queryClient.invalidateQueries(meQuery);
      toast.success(`You now sign in as ${email}.`);
      setEmail("");
      setPassword("");
      setLink("");
    },
  });
  return (
    <Form action="Change email" error={change.error?.message} busy={change.isPending} onSubmit={() => change.mutate()}>
      <Field
        label="New email"
        hint="Check its spelling, as Siesta sends nothing to confirm it. If you get notifications by mail, set those up again afterwards."
        type="email"
        required
        value={email}
        onChange={(event) => setEmail(event.target.value)}
      />
      {needsInvitation && (
        <Field
          label="Invitation link"
          hint="Ask an admin to invite the new email, and paste their link here."
          required
          value={link}
          onChange={(event) => setLink(event.target.value)}
        />
      )}
      <PasswordField label="Your password" value={password} onChange={setPassword} />
    </Form>
  );
}
