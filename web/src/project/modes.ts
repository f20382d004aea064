import { ClipboardList, Hand, Zap, type LucideIcon } from "lucide-react";
import { create } from "zustand";
import { createJSONStorage, persist } from "zustand/middleware";
import type { PolicyMode } from "@/api/generated";

export const MODES: Record<PolicyMode, { label: string; hint: string; icon: LucideIcon }> = {
  auto: { label: "Auto", hint: "Runs commands unasked. A new outside host still waits for you.", icon: Zap },
  ask: { label: "Ask", hint: "Every command waits for your approval.", icon: Hand },
  plan: { label: "Plan", hint: "Changes nothing, and ends in a plan for you to accept.", icon: ClipboardList },
};

export const MODE_CHOICES = (["auto", "ask", "plan"] as const).map((value) => ({ value, ...MODES[value] }));

/** A later version may log a mode that this one has no words for. */
export const modeLabel = (mode: PolicyMode) => MODES[mode]?.label ?? mode;

// By project. It outlives a reload, which must not turn Ask back into Auto.
const usePicked = create(
  persist<Record<string, PolicyMode | undefined>>(() => ({}), {
    name: "siesta:modes",
    storage: createJSONStorage(() => sessionStorage),
  }),
);

/** `undefined` leaves it to the project's own mode. */
export const usePickedMode = (name: string) => usePicked((picked) => picked[name]);
export const pickMode = (name: string, mode: PolicyMode | undefined) => usePicked.setState({ [name]: mode });
