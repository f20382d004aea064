import { Bell, X } from "lucide-react";
import { IconButton } from "@/ui/Button";
import { turnNotificationsOff, turnNotificationsOn, useNotifications } from "../notifications";
import { hasOpenJob, useWorkspace } from "../store";

export function NotificationOffer() {
  const { undecided } = useNotifications();
  const jobIsRunning = useWorkspace((state) => state.loaded && hasOpenJob(state) && !state.log.jobs.current()?.paused);
  if (!undecided || !jobIsRunning) return null;
  return (
    <p className="flex items-center gap-2 pl-1 text-small text-muted max-md:hidden">
      <Bell />
      No need to watch.
      <button type="button" className="link" onClick={turnNotificationsOn}>
        Notify me when it ends
      </button>
      <IconButton label="No notifications" icon={X} onClick={turnNotificationsOff} className="ml-auto" />
    </p>
  );
}
