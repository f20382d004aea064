import ReconnectingWebSocket from "partysocket/ws";
import type { SessionEvent, SessionId } from "@/api/generated";
import { apiUrl } from "@/api/http";
import { api } from "@/api/routes";
import { isVisible } from "@/lib/visibility";
import type { Log } from "./log";

const PRESENCE_INTERVAL_MS = 15_000;
// The library gives a handshake 4 s, which a busy server or a poor network can miss every time.
const RECONNECTING = { minReconnectionDelay: 300, maxReconnectionDelay: 5000, connectionTimeout: 30_000 };

// The server sends word of these to whoever has not shown themselves present since.
const NEWS = new Set<SessionEvent["type"]>(["job.completed", "job.paused", "plan.paused", "plan.completed"]);

type Frame = { type: "event"; event: SessionEvent } | { type: "ready" };

interface Listener {
  onAppended: (event: SessionEvent) => void;
  onCaughtUp: () => void;
  onDropped: () => void;
}

/** Keeps `log` level with the server's until `signal` aborts. */
export async function followLog(sessionId: SessionId, log: Log, listener: Listener, signal: AbortSignal) {
  // Only a shortcut. If it fails, the socket brings the same events.
  const caughtUp = await readBacklog(sessionId, log).catch(() => false);
  if (signal.aborted) return;
  listen(sessionId, log, listener, signal);
  if (caughtUp) listener.onCaughtUp();
}

/** A browser takes in one page of 10,000 events several times faster than 10,000 frames. */
async function readBacklog(sessionId: SessionId, log: Log): Promise<boolean> {
  const { events, head } = await api.events(sessionId, log.head);
  const appended = events.filter((event) => log.append(event) === "appended");
  return log.head >= head || (appended.length > 0 && readBacklog(sessionId, log));
}

function listen(sessionId: SessionId, log: Log, listener: Listener, signal: AbortSignal) {
  const origin = location.origin.replace(/^http/, "ws");
  const url = () => origin + apiUrl(`/sessions/${sessionId}/ws`, { after: String(log.head) });
  const socket = new ReconnectingWebSocket(url, [], RECONNECTING);

  function sendPresence() {
    if (isVisible() && socket.readyState === socket.OPEN) socket.send(JSON.stringify({ type: "presence" }));
  }

  function receive(frame: Frame) {
    if (frame.type === "ready") listener.onCaughtUp();
    if (frame.type !== "event") return;
    const outcome = log.append(frame.event);
    if (outcome === "appended") listener.onAppended(frame.event);
    if (outcome === "appended" && NEWS.has(frame.event.type)) sendPresence();
    if (outcome === "gap") socket.reconnect();
  }

  socket.addEventListener("open", sendPresence, { signal });
  socket.addEventListener("close", listener.onDropped, { signal });
  socket.addEventListener("message", ({ data }) => receive(JSON.parse(data as string) as Frame), { signal });
  document.addEventListener("visibilitychange", sendPresence, { signal });
  const presenceTimer = setInterval(sendPresence, PRESENCE_INTERVAL_MS);

  signal.addEventListener("abort", () => {
    clearInterval(presenceTimer);
    socket.close();
  });
}
