import type { PolicyMode } from "@/api/generated";
import { modeLabel, MODES } from "@/project/modes";

export function RunsInMode({ mode }: { mode: PolicyMode }) {
  return (
    <>
      It will be built in <strong className="text-ink">{modeLabel(mode)} mode</strong>. {MODES[mode]?.hint}
    </>
  );
}
