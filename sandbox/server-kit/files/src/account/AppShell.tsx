import { QueryClientProvider, useMutation, useQueryClient } from "@tanstack/react-query";
import { Compass, LogOut } from "lucide-react";
import { type ReactNode, useEffect, useState } from "react";
import { BrowserRouter, Link, Route, Routes } from "react-router";
import { Loaded } from "@/components/Loaded";
import { Button, EmptyState, Nav } from "@/components/ui";
import { api, call } from "@/lib/api";
import { createQueryClient, isAccountQuery } from "@/lib/queries";
import type { Role } from "../../server/roles.ts";
import { BecomeAdmin } from "./BecomeAdmin";
import { ForgotPassword, ResetPassword } from "./PasswordReset";
import { People } from "./People";
import { hasRole, useAccount, useUser } from "./session";
import { SignedIn } from "./SignedIn";
import { SignIn, SignUp } from "./SignIn";

type ShellLink = {
  to: string;
  label: string;
  icon?: ReactNode;
  /** Who sees the link. Without this, whoever is signed in does. */
  show?: "anyone" | Role[];
};

type AppShellProps = {
  title: ReactNode;
  links: ShellLink[];
  /** The app's own `<Route>` elements. */
  children: ReactNode;
};

const PEOPLE_LINK: ShellLink = { to: "/admin/people", label: "People", show: ["admin"] };

/** The router, the queries, the bar at the top, and the pages of accounts. */
export function AppShell(props: AppShellProps) {
  const [queryClient] = useState(createQueryClient);
  return (
    <QueryClientProvider client={queryClient}>
      <BrowserRouter>
        <Layout {...props} />
      </BrowserRouter>
    </QueryClientProvider>
  );
}

function Layout({ title, links, children }: AppShellProps) {
  const account = useAccount();
  const user = useUser();
  const queryClient = useQueryClient();
  const userId = user?.id;

  // What one person has loaded must not be shown to the next who signs in here.
  useEffect(() => {
    if (userId) return () => void queryClient.resetQueries({ predicate: (query) => !isAccountQuery(query) });
  }, [queryClient, userId]);

  const shownLinks = [...links, PEOPLE_LINK].filter(
    ({ show }) => show === "anyone" || (show ? hasRole(user, ...show) : user),
  );

  return (
    <>
      <Nav title={title} links={shownLinks}>
        {account.data && <AccountControl />}
      </Nav>
      <main className="mx-auto max-w-5xl px-4 py-8">
        <Loaded query={account}>
          {() => (
            <Routes>
              {children}
              <Route path="/sign-in" element={<SignIn />} />
              <Route path="/sign-up" element={<SignUp />} />
              <Route path="/forgot-password" element={<ForgotPassword />} />
              <Route path="/reset-password" element={<ResetPassword />} />
              <Route path="/become-admin" element={<BecomeAdmin />} />
              <Route element={<SignedIn roles={["admin"]} />}>
                <Route path={PEOPLE_LINK.to} element={<People />} />
              </Route>
              <Route path="*" element={<EmptyState icon={<Compass />} title="There is no such page" />} />
            </Routes>
          )}
        </Loaded>
      </main>
    </>
  );
}

function AccountControl() {
  const user = useUser();
  const signOut = useMutation({ mutationFn: () => call(api.account["sign-out"].$post()) });

  if (!user) {
    return (
      <Link to="/sign-in" className="flex h-10 items-center px-3 text-sm font-medium text-primary">
        Sign in
      </Link>
    );
  }
  return (
    <Button variant="ghost" title={`Signed in as ${user.email}`} onClick={() => signOut.mutate()}>
      <LogOut aria-hidden /> Sign out
    </Button>
  );
}
