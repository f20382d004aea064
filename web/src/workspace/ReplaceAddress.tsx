import { useMutation } from "@tanstack/react-query";
import { RefreshCw } from "lucide-react";
import { useState } from "react";
import { Button } from "@/ui/Button";
import { FormError } from "@/ui/Field";
import { onlyFor } from "./roles";

interface Props {
  replace: () => Promise<unknown>;
  /** What is replaced, where an app has more than one address. */
  what?: "address" | "secret link";
}

/** Asks first, because the old address cannot be had back. Nothing moves under a click, so a second one does no harm. */
export const ReplaceAddress = onlyFor("owner", function ReplaceAddress({ replace, what = "address" }: Props) {
  const [asking, setAsking] = useState(false);
  const replacing = useMutation({ mutationFn: replace, meta: { showsOwnError: true } });

  function ask() {
    if (replacing.isSuccess) replacing.reset();
    setAsking(true);
  }

  return (
    <div className="space-y-2">
      <Button icon={RefreshCw} aria-expanded={asking} onClick={ask}>
        Replace the {what}
      </Button>
      {asking && (
        <div className="space-y-3 rounded-lg bg-well p-3 text-small">
          <p>
            The old {what} stops working for everyone, for good. Whatever the app has saved in a browser, yours
            included, stays behind with it.
          </p>
          <FormError message={replacing.error?.message} />
          <div className="flex items-center gap-2">
            <p aria-live="polite" className="flex-1 font-medium">
              {replacing.isSuccess && "Replaced."}
            </p>
            <Button onClick={() => setAsking(false)}>{replacing.isSuccess ? "Done" : "Keep it"}</Button>
            <Button
              look="danger"
              busy={replacing.isPending}
              disabled={replacing.isSuccess}
              onClick={() => replacing.mutate()}
            >
              Replace it
            </Button>
          </div>
        </div>
      )}
    </div>
  );
});
