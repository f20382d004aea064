import { Navigate, useLocation, useNavigate } from "react-router";
import { Form } from "@/components/Form";
import { toast } from "@/components/ui";
import { api, call } from "@/lib/api";
import { AccountCard } from "./AccountCard";
import { useUser } from "./session";

/** The page that the link in DATA_DIR/admin-link opens. */
export function BecomeAdmin() {
  const user = useUser();
  const { pathname, hash } = useLocation();
  const navigate = useNavigate();

  function finish() {
    toast("You are now an admin.");
    void navigate("/", { replace: true });
  }

  if (!user)
    return (
      <Navigate
        to="/sign-up"
        state={{ from: pathname + hash, reason: "You need an account to become this app's admin." }}
        replace
      />
    );
  return (
    <AccountCard title="Become an admin" description={`${user.email} will be able to manage this app and its people.`}>
      <Form
        submit="Become admin"
        onSubmit={() => call(api.account["become-admin"].$post({ json: { code: hash.slice(1) } }))}
        onDone={finish}
      />
    </AccountCard>
  );
}
