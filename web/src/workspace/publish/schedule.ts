import cronstrue from "cronstrue";
import type { ScheduledTask } from "@/api/generated";

const STANDARD_FIELDS = 5;

function inWords(cron: string): string {
  // Schedulers disagree on what a sixth field means, so only the standard form is put into words.
  if (cron.trim().split(/\s+/).length !== STANDARD_FIELDS) return cron;
  try {
    return cronstrue.toString(cron, { verbose: true });
  } catch {
    return cron;
  }
}

export const describeSchedule = ({ cron, timezone }: ScheduledTask) => `${inWords(cron)} (${timezone ?? "UTC"})`;
