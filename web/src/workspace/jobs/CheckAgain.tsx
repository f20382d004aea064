import { ShieldCheck } from "lucide-react";
import { needsCheck } from "@/log/verdict";
import { Button } from "@/ui/Button";
import { MenuItem } from "@/ui/Menu";
import { useWorkspace } from "../store";
import { useCheckAgain } from "./useCheckAgain";
import { onlyFor } from "../roles";

/** It stands by the composer, and not on a job's ending, because it outlasts later jobs that change nothing. */
export const CheckAgainOffer = onlyFor("editor", function CheckAgainOffer() {
  const isOffered = useWorkspace(({ log, outbox }) => outbox.length === 0 && needsCheck(log));
  if (!isOffered) return null;
  return (
    <section aria-label="Not checked" className="flex items-center gap-3 rounded-xl bg-warn-wash py-2 pr-2 pl-3">
      <p className="flex-1 text-small text-warn">The checks did not finish on the latest version. Checking is free.</p>
      <CheckAgainButton />
    </section>
  );
});

export const CheckAgainButton = onlyFor("editor", function CheckAgainButton() {
  const { checkAgain, underway } = useCheckAgain();
  return (
    <Button icon={ShieldCheck} busy={underway} onClick={checkAgain}>
      Check again
    </Button>
  );
});

export const CheckAgainMenuItem = onlyFor("editor", function CheckAgainMenuItem() {
  const { checkAgain, underway } = useCheckAgain();
  const loaded = useWorkspace((state) => state.loaded);
  return (
    <MenuItem icon={ShieldCheck} disabled={underway || !loaded} onSelect={checkAgain}>
      Check again <span className="ml-auto pl-3 text-xs text-muted">Free</span>
    </MenuItem>
  );
});
