import { create } from "zustand";
import { persist } from "zustand/middleware";
import { isVisible } from "@/lib/visibility";
import type { Job } from "@/log/job";
import { explainEnding, jobStatus } from "@/project/status";

const supported = "Notification" in globalThis && isSecureContext;

const useWish = create(persist(() => ({ wanted: false }), { name: "siesta:notifications" }));
const isOn = (wanted: boolean) => supported && wanted && Notification.permission === "granted";

export function useNotifications() {
  const on = isOn(useWish().wanted);
  return { supported, on };
}

export const turnNotificationsOff = () => useWish.setState({ wanted: false });

/** Resolves to whether the browser allowed them. */
export async function turnNotificationsOn(): Promise<boolean> {
  const allowed = (await Notification.requestPermission()) === "granted";
  useWish.setState({ wanted: allowed });
  return allowed;
}

export function notifyOfEnding(job: Job) {
  if (isVisible() || !isOn(useWish.getState().wanted)) return;
  try {
    // The tag makes one notification of those from several tabs.
    const options = { body: `${explainEnding(job)}\n${job.objective.slice(0, 120)}`, tag: job.jobId };
    new Notification(`Siesta: ${jobStatus(job).label}`, options).addEventListener("click", () => window.focus());
  } catch {
    // Some phones grant the permission, yet let only a service worker use it.
  }
}
