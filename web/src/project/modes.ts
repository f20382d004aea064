import { ClipboardList, Hand, Zap, type LucideIcon } from "lucide-react";
import type { PolicyMode } from "@/api/generated";
import { createKept } from "@/composer/kept";

export const MODES: Record<PolicyMode, { label: string; hint: string; icon: LucideIcon }> = {
  auto: { label: "Auto", hint: "Runs commands unasked. A new outside host still waits for you.", icon: Zap },
  ask: { label: "Ask", hint: "Every command waits for your approval.", icon: Hand },
  plan: { label: "Plan", hint: "Changes nothing, and ends in a plan for you to accept.", icon: ClipboardList },
};

export const MODE_CHOICES = (["auto", "ask", "plan"] as const).map((value) => ({ value, ...MODES[value] }));

/** The mode that an accepted plan is built in. The twin of `accept_plan` in commands/src/plans/accepting.rs. */
export const buildMode = (picked: PolicyMode | undefined, projects: PolicyMode | undefined) =>
  [picked, projects].find((mode) => mode === "auto" || mode === "ask") ?? "auto";

/** A later version may log a mode that this one has no words for. */
export const modeLabel = (mode: PolicyMode) => MODES[mode]?.label ?? mode;

// By project. It lasts as long as the text that it was picked for, which must not come back with Ask turned into Auto.
const picks = createKept<PolicyMode>("mode", "per tab");

/** `undefined` leaves it to the project's own mode. */
export const usePickedMode = picks.useValue;
export const pickMode = picks.set;
