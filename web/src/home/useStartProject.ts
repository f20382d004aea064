import { useMutation } from "@tanstack/react-query";
import { useRef, useState } from "react";
import { useLocation } from "wouter";
import type { NewTurn, ProjectCreated } from "@/api/generated";
import { ApiError } from "@/api/http";
import { refreshProjects } from "@/api/queries";
import { api } from "@/api/routes";
import { RequestKeys } from "@/composer/requestKeys";
import { pickMode } from "@/project/modes";

/** Only Siesta's own answers have a code. After any other failure, the message may have arrived. */
const isRefusal = (error: unknown) => error instanceof ApiError && error.code !== undefined;

/** Makes a project, sends its first message and opens its workspace. */
export function useStartProject(onStarted?: () => void) {
  const [, navigate] = useLocation();
  // Kept while it may hold the message, so that the next try does not make a second project.
  const unsettled = useRef<ProjectCreated>(null);
  const [keys] = useState(() => new RequestKeys());

  async function send({ sessionId }: ProjectCreated, words: NewTurn, files: File[]) {
    const added = await Promise.all(files.map((file) => api.addImage(sessionId, file)));
    const turn = { ...words, images: added.map(({ imageId, name }) => ({ imageId, name })) };
    await api.sendTurn(sessionId, turn, keys.keyFor(turn));
  }

  async function discard({ projectId }: ProjectCreated) {
    await api.deleteProject(projectId);
    unsettled.current = null;
    await refreshProjects();
  }

  return useMutation({
    meta: { showsOwnError: true },
    // A second click waits its turn, and is then the same message to the same project.
    scope: { id: "start a project" },
    async mutationFn({ files = [], ...turn }: NewTurn & { files?: File[] }) {
      const isNew = unsettled.current === null;
      const project = (unsettled.current ??= await api.createProject({}));
      try {
        await send(project, turn, files);
      } catch (error) {
        // If this fails too, the refusal is still the thing to show.
        if (isNew && isRefusal(error)) await discard(project).catch(() => {});
        throw error;
      }
      return project;
    },
    onSuccess({ projectId }, { mode }) {
      pickMode(projectId, mode ?? undefined);
      onStarted?.();
      navigate(`/projects/${projectId}`);
      void refreshProjects();
    },
  });
}
