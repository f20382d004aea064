import { Bell, X } from "lucide-react";
import { turnInTabOff, turnInTabOn, useInTab } from "@/notifications/inTab";
import { openNotificationsDialog } from "@/notifications/NotificationsDialog";
import { usePushChannelId } from "@/notifications/push";
import { IconButton } from "@/ui/Button";
import { isAtWork, useWorkspace } from "../store";

export function NotificationOffer() {
  const { undecided } = useInTab();
  const isPushedTo = usePushChannelId() !== null;
  const jobIsRunning = useWorkspace((state) => state.loaded && isAtWork(state) && !state.log.jobs.current()?.paused);
  if (!undecided || isPushedTo || !jobIsRunning) return null;
  return (
    <p className="flex flex-wrap items-center gap-x-2 pl-1 text-small text-muted max-md:hidden">
      <Bell />
      No need to watch.
      <button type="button" className="link" onClick={turnInTabOn}>
        Notify me when it ends
      </button>
      <button type="button" className="link" onClick={openNotificationsDialog}>
        Other ways
      </button>
      <IconButton label="No notifications" icon={X} onClick={turnInTabOff} className="ml-auto" />
    </p>
  );
}
