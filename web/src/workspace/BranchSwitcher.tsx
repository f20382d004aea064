import { useQuery } from "@tanstack/react-query";
import { GitBranch } from "lucide-react";
import { useLocation } from "wouter";
import type { Branch, Project } from "@/api/generated";
import { branchesQuery } from "@/api/queries";
import { formatAgo } from "@/lib/format";
import { Button } from "@/ui/Button";
import { Menu, MenuChoices } from "@/ui/Menu";
import { branchName } from "./branchName";
import { sessionHref } from "./place";
import { useSessionId } from "./store";

export function BranchSwitcher({ project, crowded }: { project: Project; crowded: boolean }) {
  const [, navigate] = useLocation();
  const current = useSessionId();
  const sessions = useQuery(branchesQuery(project.projectId)).data?.sessions ?? [];
  if (sessions.length < 2) return null;

  function hintOf({ sourceSessionId, updatedAt }: Branch) {
    const source = sourceSessionId ? `From ${branchName(sessions, sourceSessionId)}. ` : "";
    return `${source}Last active ${formatAgo(updatedAt)}.`;
  }

  const name = branchName(sessions, current);
  const trigger = (
    <Button look="quiet" icon={GitBranch} aria-label={`Session: ${name}`}>
      <span className={crowded ? "max-sm:hidden" : undefined}>{name}</span>
    </Button>
  );
  return (
    <Menu align="start" trigger={trigger}>
      <MenuChoices
        label="Session"
        value={current}
        choices={sessions.map((session) => ({
          value: session.sessionId,
          label: branchName(sessions, session.sessionId),
          hint: hintOf(session),
        }))}
        onChange={(next) => navigate(sessionHref(project, next))}
      />
    </Menu>
  );
}
