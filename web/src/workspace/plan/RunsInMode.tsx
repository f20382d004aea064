import type { PolicyMode } from "@/api/generated";
import { modeLabel } from "@/project/modes";

export function RunsInMode({ mode }: { mode: PolicyMode }) {
  return (
    <>
      It will be built in <strong className="text-ink">{modeLabel(mode)} mode</strong>, where{" "}
      {mode === "ask" ? "every command waits for your approval" : "commands run without asking you"}.
    </>
  );
}
