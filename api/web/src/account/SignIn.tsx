import { useDocumentTitle } from "@mantine/hooks";
import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { useSearchParams } from "wouter";
import { queryClient } from "@/api/queries";
import { api } from "@/api/routes";
import { Button } from "@/ui/Button";
import { Field, FormError } from "@/ui/Field";
import { Greeting, Porch } from "@/ui/Porch";

const LINK_FAILED = "That sign-in link didn’t work. Use the latest one that Siesta printed, or paste its token.";

/** People paste the whole link as often as the token in it. */
const tokenIn = (pasted: string) => URL.parse(pasted)?.searchParams.get("token") ?? pasted;

export function SignIn() {
  useDocumentTitle("Sign in · Siesta");
  const [params, setParams] = useSearchParams();
  const linkFailed = params.get("signin") === "failed";
  const [pasted, setPasted] = useState("");
  const signIn = useMutation({
    mutationFn: api.signIn,
    meta: { showsOwnError: true },
    onSuccess() {
      if (linkFailed) setParams({}, { replace: true });
      return queryClient.resetQueries();
    },
  });

  return (
    <Porch>
      <Greeting title="Come on in">
        Open the sign-in link that <code className="text-sm text-ink">siesta up</code> printed in your terminal, or
        paste its token here.
      </Greeting>
      <form
        className="mx-auto grid max-w-sm gap-4 rounded-2xl border bg-card p-5 shadow-lift"
        onSubmit={(event) => {
          event.preventDefault();
          signIn.mutate({ token: tokenIn(pasted.trim()) });
        }}
      >
        <Field
          label="Token"
          type="password"
          required
          value={pasted}
          onChange={(event) => setPasted(event.target.value)}
        />
        <FormError message={signIn.error?.message ?? (linkFailed ? LINK_FAILED : null)} />
        <Button type="submit" look="primary" size="large" busy={signIn.isPending}>
          Sign in
        </Button>
      </form>
    </Porch>
  );
}
