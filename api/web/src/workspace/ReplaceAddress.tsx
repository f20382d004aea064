import { useMutation } from "@tanstack/react-query";
import { RefreshCw } from "lucide-react";
import { useState } from "react";
import { Button } from "@/ui/Button";
import { FormError } from "@/ui/Field";

/** Asks first, because the old address cannot be had back. */
export function ReplaceAddress({ replace }: { replace: () => Promise<unknown> }) {
  const [asking, setAsking] = useState(false);
  const replacing = useMutation({
    mutationFn: replace,
    meta: { showsOwnError: true },
    onSuccess: () => setAsking(false),
  });
  return (
    <div className="space-y-2">
      {/* It stays where it is, so that it keeps the focus and a second click cannot land on the confirmation. */}
      <div className="flex flex-wrap items-center gap-2">
        <Button icon={RefreshCw} aria-expanded={asking} onClick={() => setAsking(true)}>
          Replace the address
        </Button>
        <p aria-live="polite" className="text-small text-muted">
          {replacing.isSuccess && !asking && "Replaced. The old address no longer works."}
        </p>
      </div>
      {asking && (
        <div className="space-y-3 rounded-lg bg-well p-3">
          <p className="text-small">
            The old address stops working for everyone, for good. Whatever the app has saved in a browser, yours
            included, stays behind with it.
          </p>
          <FormError message={replacing.error?.message} />
          <div className="flex justify-end gap-2">
            <Button onClick={() => setAsking(false)}>Keep it</Button>
            <Button look="danger" busy={replacing.isPending} onClick={() => replacing.mutate()}>
              Replace it
            </Button>
          </div>
        </div>
      )}
    </div>
  );
}
