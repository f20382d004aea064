export { AppShell } from "./AppShell";
export { hasRole, useUser } from "./session";
export { SignedIn } from "./SignedIn";
