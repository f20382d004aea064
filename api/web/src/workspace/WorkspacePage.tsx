import { useQuery } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import type { Project, ProjectId } from "@/api/generated";
import { hasStatus } from "@/api/http";
import { projectQuery, sessionQuery } from "@/api/queries";
import { NotFound } from "@/ui/DeadEnds";
import { Unloaded } from "@/ui/Placeholder";
import { trackAttention } from "./attention";
import { connect } from "./connect";
import { createWorkspace, WorkspaceContext } from "./store";
import { Workspace } from "./Workspace";

const isMissing = (error: Error | null) => [400, 404].some((status) => hasStatus(error, status));

export function WorkspacePage({ projectId }: { projectId: ProjectId }) {
  const project = useQuery(projectQuery(projectId));
  if (isMissing(project.error)) return <NotFound what="project" />;
  return project.data ? <ConnectedWorkspace project={project.data} /> : <Unloaded query={project} />;
}

function ConnectedWorkspace({ project }: { project: Project }) {
  const session = useQuery(sessionQuery(project.sessionId));
  const [store] = useState(() => createWorkspace(project.sessionId));
  const gone = isMissing(session.error);

  useEffect(() => {
    if (gone) return;
    const mounted = new AbortController();
    trackAttention(store, mounted.signal);
    connect(store, mounted.signal);
    return () => mounted.abort();
  }, [store, gone]);

  if (gone) return <NotFound what="project" />;
  if (!session.data) return <Unloaded query={session} />;
  return (
    <WorkspaceContext value={store}>
      <Workspace project={project} />
    </WorkspaceContext>
  );
}
