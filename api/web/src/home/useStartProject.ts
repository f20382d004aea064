import { useMutation } from "@tanstack/react-query";
import { useRef, useState } from "react";
import { useLocation } from "wouter";
import type { NewTurn, ProjectCreated } from "@/api/generated";
import { refreshProjects } from "@/api/queries";
import { api } from "@/api/routes";
import { RequestKeys } from "@/composer/requestKeys";
import { pickMode } from "@/project/modes";

/** Makes a project, sends its first message and opens its workspace. */
export function useStartProject(onStarted?: () => void) {
  const [, navigate] = useLocation();
  // If the message is refused, the next try uses the same project.
  const created = useRef<ProjectCreated>(null);
  const [keys] = useState(() => new RequestKeys());

  return useMutation({
    meta: { showsOwnError: true },
    async mutationFn(turn: NewTurn) {
      created.current ??= await api.createProject({});
      await api.sendTurn(created.current.sessionId, turn, keys.keyFor(turn));
      return created.current;
    },
    onSuccess({ projectId }, { mode }) {
      pickMode(projectId, mode ?? undefined);
      onStarted?.();
      navigate(`/projects/${projectId}`);
      void refreshProjects();
    },
  });
}
