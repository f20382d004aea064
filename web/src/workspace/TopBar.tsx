import { useDocumentTitle } from "@mantine/hooks";
import { Bell, BellRing, PanelLeftClose, PanelLeftOpen, WifiOff } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { SettingsMenu } from "@/account/SettingsMenu";
import type { Project } from "@/api/generated";
import { isOpen } from "@/log/job";
import { useInTab } from "@/notifications/inTab";
import { openNotificationsDialog } from "@/notifications/NotificationsDialog";
import { usePushChannelId } from "@/notifications/push";
import { ProjectMenu } from "@/project/ProjectMenu";
import { sessionStatus } from "@/project/status";
import { Badge } from "@/ui/Badge";
import { IconButton } from "@/ui/Button";
import { Mark } from "@/ui/Logo";
import { BranchSwitcher } from "./BranchSwitcher";
import { CheckAgainMenuItem } from "./jobs/CheckAgain";
import { JobStripMirror } from "./jobs/JobStrip";
import { PublishButton } from "./publish/PublishButton";
import { useRunningPreview } from "./session";
import { useCurrentJob, useLatestPlan, useSessionId, useWorkspace } from "./store";

interface Props {
  project: Project;
  chatShown: boolean;
  onToggleChat?: () => void;
  children?: ReactNode;
}

export function TopBar({ project, chatShown, onToggleChat, children }: Props) {
  const sessionId = useSessionId();
  const [job, plan] = [useCurrentJob(), useLatestPlan()];
  const running = useRunningPreview() !== null || project.running;
  const dropped = useWorkspace(({ connection }) => connection === "dropped");
  useDocumentTitle([job && sessionStatus(job, plan).label, project.name, "Siesta"].filter(Boolean).join(" · "));

  return (
    <header className="flex h-13 shrink-0 items-center gap-1 px-3">
      <Link href="/" aria-label="All projects" className="rounded-lg p-1 hover:bg-hover">
        <Mark className="size-6" />
      </Link>
      <h1 className="heading min-w-0 truncate pl-1 text-lg">{project.name}</h1>
      <BranchSwitcher project={project} crowded={!chatShown} />
      <ProjectMenu
        project={project}
        sessionId={sessionId}
        running={running}
        busy={job !== undefined && isOpen(job) && !job.paused}
      >
        <CheckAgainMenuItem />
      </ProjectMenu>
      {onToggleChat && (
        <IconButton
          label={chatShown ? "Collapse the chat" : "Show the chat"}
          icon={chatShown ? PanelLeftClose : PanelLeftOpen}
          onClick={onToggleChat}
        />
      )}
      {!chatShown && <JobStripMirror />}
      <output className="ml-auto flex md:px-2">
        {dropped && (
          <Badge tone="warn">
            <WifiOff />
            <span className="max-sm:sr-only">Reconnecting</span>
          </Badge>
        )}
      </output>
      {children}
      <PublishButton />
      <NotificationsButton />
      <SettingsMenu />
    </header>
  );
}

function NotificationsButton() {
  const [inTab, pushChannelId] = [useInTab(), usePushChannelId()];
  return (
    <IconButton
      label="Notifications"
      icon={inTab.on || pushChannelId ? BellRing : Bell}
      aria-haspopup="dialog"
      onClick={openNotificationsDialog}
      className="ml-1 max-md:hidden"
    />
  );
}
