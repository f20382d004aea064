// Notifications that an open tab makes by itself, with no help from the server.

import { toast } from "sonner";
import { create } from "zustand";
import { persist } from "zustand/middleware";
import { isVisible } from "@/lib/visibility";
import { BLOCKED } from "./push";

const supported = "Notification" in globalThis && isSecureContext;

/** `null` until the person has said. */
const useWish = create(persist<{ wanted: boolean | null }>(() => ({ wanted: null }), { name: "siesta:notifications" }));
const isOn = (wanted: boolean | null) => supported && wanted === true && Notification.permission === "granted";

export function useInTab() {
  const { wanted } = useWish();
  return {
    supported,
    on: isOn(wanted),
    undecided: supported && wanted === null && Notification.permission !== "denied",
  };
}

export const turnInTabOff = () => useWish.setState({ wanted: false });

export function turnInTabOn() {
  void Notification.requestPermission().then((permission) => {
    useWish.setState({ wanted: permission === "granted" });
    toast(permission === "granted" ? "You’ll be notified when a job ends while this tab is hidden." : BLOCKED);
  });
}

export function notifyInTab(title: string, body: string, tag: string) {
  if (isVisible() || !isOn(useWish.getState().wanted)) return;
  try {
    // The tag makes one notification of those from several tabs.
    new Notification(`Siesta: ${title}`, { body, tag }).addEventListener("click", () => window.focus());
  } catch {
    // Some phones grant the permission, yet let only a service worker use it.
  }
}
