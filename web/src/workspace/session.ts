import { useQuery } from "@tanstack/react-query";
import { projectQuery, sessionQuery } from "@/api/queries";
import { runningPreview } from "@/log/preview";
import { useProjectId, useSessionId, useWorkspace } from "./store";

export const useProject = () => useQuery({ ...projectQuery(useProjectId()), refetchOnMount: false }).data;
const useSession = () => useQuery({ ...sessionQuery(useSessionId()), refetchOnMount: false }).data;

export function useRunningPreview() {
  const session = useSession();
  const preview = useWorkspace(({ log, loaded }) => (loaded ? log.preview : null));
  return session ? runningPreview(preview, session) : null;
}

/** The log names every commit but the template's. */
export function useLatestCommit() {
  const session = useSession();
  return useWorkspace(({ log, loaded }) => (loaded ? log.latestCommit : null)) ?? session?.commitSha;
}
