import type { SessionEvent } from "@/api/generated";
import { queryClient, refreshProjects, refreshSite, sessionQuery } from "@/api/queries";
import { isPublish } from "@/log/job";
import { followLog } from "@/log/socket";
import { notifyOf } from "./notifications";
import { stillOutgoing, type WorkspaceStore } from "./store";

/** Feeds the store from the session's socket until `signal` aborts. */
export function connect(store: WorkspaceStore, signal: AbortSignal) {
  const { projectId, sessionId, log } = store.getState();
  const refreshSession = () => queryClient.invalidateQueries(sessionQuery(sessionId), { cancelRefetch: false });
  const progress = () => ({ head: log.head, outbox: stillOutgoing(store.getState()) });

  function onAppended(event: SessionEvent) {
    const { connection, loaded } = store.getState();
    // A replay is drawn once, when it is over.
    if (connection === "live") store.setState(progress());
    if (!loaded) return;

    const job = log.jobs.of(event);
    notifyOf(event, log);
    if (event.type === "project.configured") void refreshProjects();
    if (event.type === "site.published" || event.type === "site.unpublished") void refreshSite(projectId);
    if (event.type === "system.notice" && event.payload.code === "live_app_trouble") void refreshSite(projectId);
    // No event says that a release is held. Its job just fails.
    if (event.type === "job.completed" && job && isPublish(job)) void refreshSite(projectId);
    // An unnamed project takes its name from its first message, and then from its app's title.
    if (event.type === "user.message" && !log.jobs.current()) void refreshProjects();
    if (event.type === "turn.completed" && event.payload.commitSha) void refreshProjects();
  }

  function onCaughtUp() {
    if (store.getState().connection === "dropped") void refreshSession();
    store.setState({ ...progress(), connection: "live", loaded: true });
  }

  function onDropped() {
    store.setState({ connection: "dropped" });
    // A socket can't say why it was refused. A request can: signed out, or the project is gone.
    void refreshSession();
  }

  void followLog(sessionId, log, { onAppended, onCaughtUp, onDropped }, signal);
}
