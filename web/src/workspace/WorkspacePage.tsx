import { useQuery } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import type { Project, ProjectId, SessionId } from "@/api/generated";
import { hasStatus } from "@/api/http";
import { projectQuery, sessionQuery } from "@/api/queries";
import { NotFound } from "@/ui/DeadEnds";
import { Unloaded } from "@/ui/Placeholder";
import { trackAttention } from "./attention";
import { connect } from "./connect";
import { createWorkspace, WorkspaceContext } from "./store";
import { Workspace } from "./Workspace";

const isMissing = (error: Error | null) => [400, 404].some((status) => hasStatus(error, status));

export function WorkspacePage({ projectId, branchId }: { projectId: ProjectId; branchId?: SessionId }) {
  const project = useQuery(projectQuery(projectId));
  if (isMissing(project.error)) return <NotFound what="project" />;
  if (!project.data) return <Unloaded query={project} />;
  return <ConnectedWorkspace project={project.data} sessionId={branchId ?? project.data.sessionId} />;
}

function ConnectedWorkspace({ project, sessionId }: { project: Project; sessionId: SessionId }) {
  const session = useQuery(sessionQuery(sessionId));
  const [store] = useState(() => createWorkspace(project.projectId, sessionId));
  const gone = isMissing(session.error) || (session.data !== undefined && session.data.projectId !== project.projectId);

  useEffect(() => {
    if (gone) return;
    const mounted = new AbortController();
    trackAttention(store, mounted.signal);
    connect(store, mounted.signal);
    return () => mounted.abort();
  }, [store, gone]);

  if (gone) return <NotFound what={sessionId === project.sessionId ? "project" : "branch"} />;
  if (!session.data) return <Unloaded query={session} />;
  return (
    <WorkspaceContext value={store}>
      <Workspace project={project} />
    </WorkspaceContext>
  );
}
