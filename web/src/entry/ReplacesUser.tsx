import { useMe } from "@/api/queries";

/** Admins open the links that they make, and would use one up unawares. */
export function ReplacesUser() {
  const me = useMe();
  if (!me) return null;
  return (
    <p className="rounded-lg bg-warn-wash px-3 py-2 text-small wrap-anywhere text-warn">
      You are signed in as {me.email ?? "the operator"}. Going on signs that account out of this browser.
    </p>
  );
}
