import { create } from "zustand";
import { Dialog } from "@/ui/Dialog";
import { NotificationSettings, WHEN_NOTIFIED } from "./NotificationSettings";

const useShown = create(() => ({ shown: false }));
export const openNotificationsDialog = () => useShown.setState({ shown: true });

export function NotificationsDialog() {
  if (!useShown().shown) return null;
  return (
    <Dialog title="Notifications" description={WHEN_NOTIFIED} onClose={() => useShown.setState({ shown: false })}>
      <NotificationSettings />
    </Dialog>
  );
}
