import { useDocumentTitle } from "@mantine/hooks";
import { Bell, BellRing, PanelLeftClose, PanelLeftOpen, WifiOff } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { SettingsMenu } from "@/account/SettingsMenu";
import type { Project } from "@/api/generated";
import { isOpen } from "@/log/job";
import { ProjectMenu } from "@/project/ProjectMenu";
import { jobStatus } from "@/project/status";
import { Badge } from "@/ui/Badge";
import { IconButton } from "@/ui/Button";
import { Mark } from "@/ui/Logo";
import { BranchSwitcher } from "./BranchSwitcher";
import { CheckAgainMenuItem } from "./jobs/CheckAgain";
import { JobStripMirror } from "./jobs/JobStrip";
import { turnNotificationsOff, turnNotificationsOn, useNotifications } from "./notifications";
import { PublishButton } from "./publish/PublishButton";
import { useRunningPreview } from "./session";
import { useCurrentJob, useSessionId, useWorkspace } from "./store";

interface Props {
  project: Project;
  chatShown: boolean;
  onToggleChat?: () => void;
  children?: ReactNode;
}

export function TopBar({ project, chatShown, onToggleChat, children }: Props) {
  const sessionId = useSessionId();
  const job = useCurrentJob();
  const running = useRunningPreview() !== null || project.running;
  const dropped = useWorkspace(({ connection }) => connection === "dropped");
  useDocumentTitle([job && jobStatus(job).label, project.name, "Siesta"].filter(Boolean).join(" · "));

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
      <NotificationToggle />
      <SettingsMenu />
    </header>
  );
}

function NotificationToggle() {
  const { supported, on } = useNotifications();
  if (!supported) return null;

  return (
    <IconButton
      label="Notify me when a job ends"
      icon={on ? BellRing : Bell}
      aria-pressed={on}
      onClick={on ? turnNotificationsOff : turnNotificationsOn}
      className="ml-1 max-md:hidden"
    />
  );
}
