import { Navigate, useLocation } from "react-router";
import { Form } from "@/components/Form";
import { Field, Input } from "@/components/ui";
import { api, call } from "@/lib/api";
import { AccountCard } from "./AccountCard";
import { useUser } from "./session";

const SIGN_IN_LINKS = [
  { to: "/sign-up", label: "Create an account" },
  { to: "/forgot-password", label: "Forgot your password?" },
];

/** Where the visitor was going, and why that needs an account. */
function useDestination(): { from: string; reason?: string } {
  return useLocation().state ?? { from: "/" };
}

export function SignIn() {
  const user = useUser();
  const { from, reason } = useDestination();
  if (user) return <Navigate to={from} replace />;

  return (
    <AccountCard title="Sign in" description={reason} links={SIGN_IN_LINKS}>
      <Form
        submit="Sign in"
        onSubmit={({ email, password }) => call(api.account["sign-in"].$post({ json: { email, password } }))}
      >
        {(errors) => (
          <>
            <Field label="Email" error={errors.email}>
              <Input name="email" type="email" autoComplete="email" required />
            </Field>
            <Field label="Password" error={errors.password}>
              <Input name="password" type="password" autoComplete="current-password" required />
            </Field>
          </>
        )}
      </Form>
    </AccountCard>
  );
}

export function SignUp() {
  const user = useUser();
  const { from, reason } = useDestination();
  if (user) return <Navigate to={from} replace />;

  return (
    <AccountCard
      title="Create an account"
      description={reason}
      links={[{ to: "/sign-in", label: "I already have an account" }]}
    >
      <Form
        submit="Create account"
        onSubmit={({ name, email, password }) =>
          call(api.account["sign-up"].$post({ json: { name, email, password } }))
        }
      >
        {(errors) => (
          <>
            <Field label="Name" error={errors.name}>
              <Input name="name" autoComplete="name" required />
            </Field>
            <Field label="Email" error={errors.email}>
              <Input name="email" type="email" autoComplete="email" required />
            </Field>
            <Field label="Password" hint="At least 8 characters." error={errors.password}>
              <Input name="password" type="password" autoComplete="new-password" required />
            </Field>
          </>
        )}
      </Form>
    </AccountCard>
  );
}
