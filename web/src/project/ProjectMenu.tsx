import { useMutation, useQuery } from "@tanstack/react-query";
import {
  Download,
  Ellipsis,
  Gauge,
  GitMerge,
  KeyRound,
  Moon,
  Pencil,
  SlidersHorizontal,
  Trash2,
  Users,
} from "lucide-react";
import { useState, type ReactNode } from "react";
import type { Project, ProjectId, SessionId } from "@/api/generated";
import { refreshProjects, remoteQuery } from "@/api/queries";
import { api } from "@/api/routes";
import { IconButton } from "@/ui/Button";
import { Menu, MenuItem, MenuSeparator } from "@/ui/Menu";
import { DeleteDialog } from "./DeleteDialog";
import { EnvDialog } from "./EnvDialog";
import { ExportDialog } from "./ExportDialog";
import { GitDialog } from "./GitDialog";
import { PolicyDialog } from "./PolicyDialog";
import { RenameDialog } from "./RenameDialog";
import { RetriesDialog } from "./RetriesDialog";
import { isAtLeast } from "./roles";
import { ShareDialog } from "./ShareDialog";

interface Props {
  project: Project;
  /** The session to export, pull into or push. */
  sessionId: SessionId;
  running: boolean;
  busy: boolean;
  /** Choices that only an open workspace has. */
  children?: ReactNode;
}

/** Each session has a sandbox of its own. One that is busy does not keep the others up. */
async function putAwayEverySession(projectId: ProjectId) {
  const { sessions } = await api.branches(projectId);
  const results = await Promise.allSettled(sessions.map(({ sessionId }) => api.putAway(sessionId)));
  const refused = results.find((result) => result.status === "rejected");
  if (refused) throw refused.reason;
}

export function ProjectMenu({ project, sessionId, running, busy, children }: Props) {
  const [dialog, setDialog] = useState<
    "share" | "rename" | "policy" | "env" | "retries" | "git" | "export" | "delete" | null
  >(null);
  const putAway = useMutation({ mutationFn: () => putAwayEverySession(project.projectId), onSettled: refreshProjects });
  const [isOwner, mayEdit] = [isAtLeast(project.role, "owner"), isAtLeast(project.role, "editor")];
  const remote = useQuery({ ...remoteQuery(project.projectId), enabled: project.role === "editor" });
  const pull = useMutation({ mutationFn: () => api.pull(sessionId, {}), onSettled: refreshProjects });
  const dialogProps = { project, onClose: () => setDialog(null) };
  const sessionProps = { projectId: project.projectId, sessionId, onClose: dialogProps.onClose };

  return (
    <>
      <Menu align="end" trigger={<IconButton label="Project menu" icon={Ellipsis} />}>
        {isOwner && (
          <>
            <MenuItem icon={Pencil} onSelect={() => setDialog("rename")}>
              Rename
            </MenuItem>
            <MenuItem icon={Gauge} onSelect={() => setDialog("policy")}>
              Mode and caps
            </MenuItem>
            <MenuItem icon={KeyRound} onSelect={() => setDialog("env")}>
              Environment values
            </MenuItem>
            <MenuItem icon={SlidersHorizontal} onSelect={() => setDialog("retries")}>
              Unattended retries
            </MenuItem>
          </>
        )}
        {isOwner && (
          <MenuItem icon={GitMerge} onSelect={() => setDialog("git")}>
            Git
          </MenuItem>
        )}
        {project.role === "editor" && remote.data?.url && (
          <MenuItem icon={GitMerge} disabled={pull.isPending} onSelect={() => pull.mutate()}>
            Pull from git
          </MenuItem>
        )}
        <MenuItem icon={Users} onSelect={() => setDialog("share")}>
          Sharing
        </MenuItem>
        <MenuItem icon={Download} onSelect={() => setDialog("export")}>
          Export
        </MenuItem>
        {children}
        {mayEdit && <MenuSeparator />}
        {mayEdit && (
          <MenuItem icon={Moon} disabled={busy || !running || putAway.isPending} onSelect={() => putAway.mutate()}>
            Put away
          </MenuItem>
        )}
        {isOwner && (
          <MenuItem icon={Trash2} danger disabled={busy} onSelect={() => setDialog("delete")}>
            Delete
          </MenuItem>
        )}
        {busy && mayEdit && (
          <p className="max-w-48 px-2 py-1 text-xs text-muted">Stop the open job first, or let it end.</p>
        )}
      </Menu>
      {dialog === "share" && <ShareDialog {...dialogProps} />}
      {dialog === "rename" && <RenameDialog {...dialogProps} />}
      {dialog === "policy" && <PolicyDialog {...dialogProps} />}
      {dialog === "env" && <EnvDialog {...dialogProps} />}
      {dialog === "git" && <GitDialog {...sessionProps} />}
      {dialog === "export" && <ExportDialog {...sessionProps} />}
      {dialog === "retries" && <RetriesDialog {...dialogProps} />}
      {dialog === "delete" && <DeleteDialog {...dialogProps} sessionId={sessionId} />}
    </>
  );
}
