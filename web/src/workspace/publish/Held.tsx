import { useMutation } from "@tanstack/react-query";
import { useEffect, useRef } from "react";
import type { HeldRelease } from "@/api/generated";
import { refreshSite } from "@/api/queries";
import { api } from "@/api/routes";
import { showInvisibles } from "@/lib/format";
import { Button } from "@/ui/Button";
import { FormError } from "@/ui/Field";
import { useProjectId } from "../store";
import { ServeError } from "./ServeError";
import { useServe } from "./useServe";

/** A release that would lose data, and the owner's two answers. */
export function Held({ held: { releaseId, losses }, onLeave }: { held: HeldRelease; onLeave: () => void }) {
  const projectId = useProjectId();
  const serve = useServe();
  const dismiss = useMutation({
    mutationFn: () => api.dismissHeld(projectId),
    meta: { showsOwnError: true },
    onSettled: () => refreshSite(projectId),
  });
  const isAccepted = serve.underway?.change?.acceptLoss === true;
  const isAnswered = serve.isBusy || dismiss.isPending;

  // A rollback is asked for at the far end of the dialog, from where this would be missed.
  const panel = useRef<HTMLElement>(null);
  useEffect(() => {
    panel.current?.scrollIntoView({ block: "nearest" });
  }, []);

  return (
    <section ref={panel} aria-label="Held release" className="space-y-2 rounded-xl bg-warn-wash p-3 text-small">
      <h3 className="text-sm font-semibold text-warn">
        <span role="alert">A release is waiting for you, because it would lose data</span>
      </h3>
      <p>Nothing has changed for visitors yet. Siesta tried it on a copy of the live data, and found this:</p>
      <ul className="list-disc space-y-1 pl-5 font-medium wrap-anywhere">
        {losses.map((loss, index) => (
          <li key={index}>{showInvisibles(loss)}</li>
        ))}
      </ul>
      <p>If you go ahead, a backup is made first. You can go back to it for 30 days, under Data.</p>
      <ServeError error={serve.error} onLeave={onLeave} />
      <FormError message={dismiss.error?.message} />
      <div className="flex flex-wrap justify-end gap-2 pt-1">
        <Button busy={dismiss.isPending} disabled={isAnswered} onClick={() => dismiss.mutate()}>
          Don’t publish it
        </Button>
        <Button
          look="danger"
          busy={isAccepted}
          disabled={isAnswered}
          onClick={() => serve.start({ change: { releaseId, acceptLoss: true } })}
        >
          Publish and lose this data
        </Button>
      </div>
      <p aria-live="polite">{isAccepted && "Backing up, then switching. This can take a minute."}</p>
    </section>
  );
}
