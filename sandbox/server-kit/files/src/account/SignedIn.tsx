import { Lock } from "lucide-react";
import { Navigate, Outlet, useLocation } from "react-router";
import { EmptyState } from "@/components/ui";
import type { Role } from "../../server/roles.ts";
import { hasRole, useUser } from "./session";

/** A layout route for pages that need an account. A visitor who has none signs in, and is brought back. */
export function SignedIn({ roles }: { roles?: Role[] }) {
  const user = useUser();
  const { pathname, search, hash } = useLocation();

  if (!user) return <Navigate to="/sign-in" state={{ from: pathname + search + hash }} replace />;
  if (roles && !hasRole(user, ...roles)) {
    return (
      <EmptyState
        icon={<Lock />}
        title="This page is not for your account"
        description="An admin can give you access."
      />
    );
  }
  return <Outlet />;
}
