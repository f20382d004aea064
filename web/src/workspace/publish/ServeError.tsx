import { hasCode } from "@/api/http";
import { FormError } from "@/ui/Field";
import { LiveLogLink } from "../LiveLogLink";

export function ServeError({ error, onLeave }: { error: Error | null; onLeave: () => void }) {
  // The held release's panel says that, and goes when it is no longer so.
  if (!error || hasCode(error, "would_lose_data")) return null;
  return (
    <div className="space-y-2 text-small">
      <FormError message={error.message} />
      {hasCode(error, "release_failed") && <LiveLogLink onClick={onLeave} />}
    </div>
  );
}
