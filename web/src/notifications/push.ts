// This browser's subscription to Web Push, and the channel that it is on the server.

import { create } from "zustand";
import { persist } from "zustand/middleware";
import type { ChannelId } from "@/api/generated";
import { hasStatus } from "@/api/http";
import { channelsQuery, queryClient } from "@/api/queries";
import { api } from "@/api/routes";

const WORKER_URL = "/service-worker.js";
// A browser that cannot reach its push service may never answer.
const SUBSCRIBE_TIMEOUT_MS = 30_000;

export const BLOCKED = "Your browser blocks notifications from Siesta. Allow them in its settings for this site.";
const NO_SERVICE = "This browser could not sign up with its push service. It may be offline, or have push turned off.";

// Asking the server which channel this is would bring back one that was removed from another device.
const usePush = create(persist<{ channelId: ChannelId | null }>(() => ({ channelId: null }), { name: "siesta:push" }));
addEventListener("storage", ({ key }) => key === "siesta:push" && void usePush.persist.rehydrate());

export const usePushChannelId = () => usePush((state) => state.channelId);
export const hasPush = () => usePush.getState().channelId !== null;

const isSupported = () => "serviceWorker" in navigator && "PushManager" in globalThis && "Notification" in globalThis;

/** Why this browser cannot be pushed to, if it cannot. */
export function pushObstacle(): string | null {
  if (!isSecureContext) return "Browsers allow notifications only from an https address, and this Siesta has none.";
  if (!isSupported())
    return "This browser cannot get notifications while Siesta is closed. On an iPhone or iPad, add Siesta to the Home Screen first.";
  return Notification.permission === "denied" ? BLOCKED : null;
}

async function currentSubscription() {
  const registration = isSupported() ? await navigator.serviceWorker.getRegistration() : undefined;
  return (await registration?.pushManager.getSubscription()) ?? null;
}

async function subscribe(applicationServerKey: string) {
  await navigator.serviceWorker.register(WORKER_URL).catch((cause: unknown) => {
    throw new Error("This browser would not start the part of Siesta that receives notifications.", { cause });
  });
  const { pushManager } = await navigator.serviceWorker.ready;
  const timeout = new Promise<never>((_, reject) => setTimeout(reject, SUBSCRIBE_TIMEOUT_MS));
  const subscription = pushManager.subscribe({ userVisibleOnly: true, applicationServerKey });
  return Promise.race([subscription, timeout]).catch((cause: unknown) => {
    throw new Error(NO_SERVICE, { cause });
  });
}

/** Throws an error whose message can be shown as it is. */
export async function turnPushOn(pushKey: string) {
  const permission = await Notification.requestPermission();
  if (permission !== "granted") throw new Error(permission === "denied" ? BLOCKED : "You did not allow notifications.");
  // One that is left over may be for another key, or known to another account.
  await forgetPush();
  const { endpoint, keys: { p256dh = "", auth = "" } = {} } = (await subscribe(pushKey)).toJSON();
  const { channelId } = await api.addChannel({ kind: "push", address: endpoint, keys: { p256dh, auth } });
  usePush.setState({ channelId });
}

async function forgetPush() {
  if (hasPush()) usePush.setState({ channelId: null });
  await (await currentSubscription())?.unsubscribe();
}

/** The subscription ends even if the server cannot be told, so that nothing more is shown here. */
export async function turnPushOff() {
  const { channelId } = usePush.getState();
  try {
    if (channelId) await api.removeChannel(channelId);
  } catch (error) {
    if (!hasStatus(error, 404)) throw error;
  } finally {
    await forgetPush();
  }
}

/** Ends whichever half has lost the other: to a new user of this browser, its settings, or another device. */
export async function reconcilePush() {
  const { channelId } = usePush.getState();
  if (channelId === null || !(await currentSubscription())) return turnPushOff();
  const { channels } = await queryClient.fetchQuery(channelsQuery);
  if (!channels.some((channel) => channel.channelId === channelId)) await forgetPush();
}
