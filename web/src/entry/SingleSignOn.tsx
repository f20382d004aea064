import { clsx } from "clsx";
import { useAuthOptions } from "@/api/queries";
import { oidcUrl } from "@/api/routes";
import { buttonClasses } from "@/ui/Button";

/** Goes below the form, which so stays put when the server's options arrive. */
export function SingleSignOn({ invitation }: { invitation?: string }) {
  const label = useAuthOptions()?.oidcLabel;
  if (!label) return null;
  return (
    <>
      <p className="flex items-center gap-3 text-small text-muted before:flex-1 before:border-t before:border-line after:flex-1 after:border-t after:border-line">
        or
      </p>
      <a href={oidcUrl({ invitation })} className={clsx(buttonClasses("plain", "large"), "hover:bg-well")}>
        <span className="truncate">Continue with {label}</span>
      </a>
    </>
  );
}
