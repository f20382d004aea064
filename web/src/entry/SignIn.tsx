import { useState } from "react";
import { Link } from "wouter";
import { useAuthOptions } from "@/api/queries";
import { api } from "@/api/routes";
import { EmailField, PasswordField } from "@/ui/Credentials";
import { Field } from "@/ui/Field";
import { Form } from "@/ui/Form";
import { Door } from "./Door";
import { useReturnProblem } from "./returnProblem";
import { SingleSignOn } from "./SingleSignOn";
import { useEnter } from "./useEnter";

const TOKEN_HINT = (
  <>
    Open the sign-in link that <code className="text-sm text-ink">siesta up</code> printed in your terminal, or paste
    its token here.
  </>
);

/** People paste the whole link as often as the token in it. */
const tokenIn = (pasted: string) => URL.parse(pasted)?.searchParams.get("token") ?? pasted;

/** This screen stands in for whichever page was asked for, so signing in leads to that page. */
function askedForPage(): string {
  const url = new URL(location.href);
  url.searchParams.delete("signin");
  url.hash = "";
  return url.href;
}

export function SignIn() {
  const problem = useReturnProblem();
  const linkFailed = problem.code === "failed";
  const [byToken, setByToken] = useState(linkFailed);
  const problemHere = byToken === linkFailed ? problem.message : null;
  const signUpIsOpen = useAuthOptions()?.signup === "open";

  const footer = (
    <>
      {signUpIsOpen && (
        <Link href="/signup" className="link">
          Create an account
        </Link>
      )}
      <button type="button" className="link" onClick={() => setByToken(!byToken)}>
        {byToken ? "Use an email instead" : "Use a token instead"}
      </button>
    </>
  );
  return (
    <Door
      name="Sign in"
      title="Come on in"
      text={byToken ? TOKEN_HINT : "Sign in to see your projects."}
      footer={footer}
    >
      {byToken ? <ByToken problem={problemHere} /> : <ByPassword problem={problemHere} />}
    </Door>
  );
}

function ByPassword({ problem }: { problem: string | null }) {
  const [email, setEmail] = useState("");
  const [password, setPassword] = useState("");
  const { enter, error, busy } = useEnter(api.signIn, askedForPage());
  return (
    <>
      <Form action="Sign in" error={error ?? problem} busy={busy} onSubmit={() => enter({ email, password })}>
        <EmailField value={email} onChange={setEmail} />
        <PasswordField
          label="Password"
          hint="Forgotten it? Ask an admin for a reset link."
          value={password}
          onChange={setPassword}
        />
      </Form>
      <SingleSignOn />
    </>
  );
}

function ByToken({ problem }: { problem: string | null }) {
  const [pasted, setPasted] = useState("");
  const { enter, error, busy } = useEnter(api.signInByToken, askedForPage());
  return (
    <Form
      action="Sign in"
      error={error ?? problem}
      busy={busy}
      onSubmit={() => enter({ token: tokenIn(pasted.trim()) })}
    >
      <Field
        label="Token"
        type="password"
        required
        value={pasted}
        onChange={(event) => setPasted(event.target.value)}
      />
    </Form>
  );
}
