import { toast } from "sonner";
import { create } from "zustand";
import { persist } from "zustand/middleware";
import type { ApprovalRequested } from "@/api/generated";
import { isVisible } from "@/lib/visibility";
import type { Job } from "@/log/job";
import { explainEnding, jobStatus } from "@/project/status";

const supported = "Notification" in globalThis && isSecureContext;

/** `null` until the person has said. */
const useWish = create(persist<{ wanted: boolean | null }>(() => ({ wanted: null }), { name: "siesta:notifications" }));
const isOn = (wanted: boolean | null) => supported && wanted === true && Notification.permission === "granted";

export function useNotifications() {
  const { wanted } = useWish();
  return {
    supported,
    on: isOn(wanted),
    undecided: supported && wanted === null && Notification.permission !== "denied",
  };
}

export const turnNotificationsOff = () => useWish.setState({ wanted: false });

export function turnNotificationsOn() {
  void Notification.requestPermission().then((permission) => {
    useWish.setState({ wanted: permission === "granted" });
    toast(
      permission === "granted"
        ? "You’ll be notified when a job ends while this tab is hidden."
        : "Your browser blocks notifications from Siesta. Allow them in its settings for this site.",
    );
  });
}

export const notifyOfEnding = (job: Job) =>
  notify(job, `${explainEnding(job)}\n${job.objective.slice(0, 120)}`, job.jobId);

export const notifyOfApproval = (job: Job, { command, toolCallId }: ApprovalRequested) =>
  notify(job, command.slice(0, 120), `${job.jobId}:${toolCallId}`);

function notify(job: Job, body: string, tag: string) {
  if (isVisible() || !isOn(useWish.getState().wanted)) return;
  try {
    // The tag makes one notification of those from several tabs.
    new Notification(`Siesta: ${jobStatus(job).label}`, { body, tag }).addEventListener("click", () => window.focus());
  } catch {
    // Some phones grant the permission, yet let only a service worker use it.
  }
}
