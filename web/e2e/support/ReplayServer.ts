import { createServer, type IncomingMessage } from "node:http";
import { fileURLToPath } from "node:url";
import sirv from "sirv";
import { WebSocketServer, type WebSocket } from "ws";
import type { ChannelList, Me, ModelList, Project, Session, SessionEvent } from "@/api/generated";
import type { LogWriter } from "@/testing/LogWriter";
import { close, listen } from "./loopback";

const ME: Me = {
  userId: "user",
  email: null,
  operator: true,
  admin: true,
  hasPassword: false,
  hasIdentity: false,
  allowanceUsd: null,
  allowanceSpentUsd: 0,
  temporalWorkflowsUrl: null,
  maxMessageBytes: 100_000,
  version: "0",
};
const SESSION: Session = { sessionId: "session", projectId: "project", head: 0, commitSha: "0", previewUrl: null };
export const MODELS: ModelList = {
  defaultModel: "openai/test",
  models: [
    {
      model: "openai/test",
      saved: false,
      shared: false,
      keyHint: null,
      payer: "operator",
      url: null,
      givenPrice: null,
      price: null,
    },
  ],
  providers: [],
  demo: { model: "demo/scripted", prompt: "" },
};
export const PROJECT: Project = {
  projectId: "project",
  sessionId: "session",
  name: "A replayed log",
  createdAt: "2026-01-01T00:00:00Z",
  updatedAt: "2026-01-01T00:00:00Z",
  running: false,
  busy: false,
  paused: false,
  lastOutcome: null,
  lastStopped: false,
  lastCause: null,
  published: false,
  screenshotUrl: null,
  unattendedRetries: false,
  mode: "auto",
  jobCapUsd: null,
  projectCapUsd: null,
  role: "owner",
  ownerEmail: null,
  spentUsd: 0,
};
const CHANNEL = { createdAt: "2026-01-01T00:00:00Z", deliveredAt: null, failure: null };
const CHANNELS: ChannelList = {
  channels: [
    { ...CHANNEL, channelId: "mail", kind: "mail", label: "ada@example.com", deliveredAt: CHANNEL.createdAt },
    { ...CHANNEL, channelId: "hook", kind: "webhook", label: "chat.example.com", failure: "It answered 404." },
  ],
  pushKey: "",
  sendsMail: true,
};
const REPLIES = new Map<string | undefined, object>([
  ["/api/me", ME],
  ["/api/me/notifications", CHANNELS],
  ["/api/models", MODELS],
  ["/api/projects", { projects: [PROJECT] }],
  ["/api/projects/project", PROJECT],
  ["/api/projects/project/sessions", { sessions: [] }],
  ["/api/sessions/session", SESSION],
  ["/api/sessions/session/open", {}],
]);

/** Stands in for every picture in the log. */
const PICTURE = `<svg xmlns="http://www.w3.org/2000/svg" width="1280" height="800" viewBox="0 0 160 100">
  <path d="M0 0h160v100H0z" fill="#fff"/><path d="M0 0h160v14H0z" fill="#46a"/>
  <path d="M20 26h120v14H20zM20 46h120v14H20zM20 66h70v14H20z" fill="#dde"/>
</svg>`;

const afterOf = ({ url }: IncomingMessage) => Number(url?.match(/after=(\d+)/)?.[1]);
const frameOf = (event: SessionEvent) => JSON.stringify({ type: "event", event });

/** Serves the built UI and one written log: for logs that the real stack would take long to make, or can't on demand. */
export async function withReplay(writer: LogWriter, run: (url: string, publish: () => void) => Promise<void>) {
  const files = sirv(process.env.SIESTA_WEB_DIR ?? fileURLToPath(new URL("../../dist", import.meta.url)), {
    single: true,
  });
  const server = createServer((request, response) => {
    const isBacklog = request.url?.includes("/events?");
    const reply = isBacklog
      ? { events: writer.events.slice(afterOf(request)), head: writer.head }
      : REPLIES.get(request.url);
    if (reply) response.end(JSON.stringify(reply));
    else if (request.url?.includes("/images/")) response.setHeader("Content-Type", "image/svg+xml").end(PICTURE);
    else files(request, response);
  });

  const sentTo = new Map<WebSocket, number>();
  function publish() {
    for (const [socket, seq] of sentTo) {
      for (const event of writer.events.slice(seq)) socket.send(frameOf(event));
      sentTo.set(socket, writer.head);
    }
  }
  new WebSocketServer({ server }).on("connection", (socket, request) => {
    sentTo.set(socket, afterOf(request));
    socket.on("close", () => sentTo.delete(socket));
    publish();
    socket.send(JSON.stringify({ type: "ready" }));
  });

  try {
    await run(`${await listen(server)}/projects/project`, publish);
  } finally {
    for (const socket of sentTo.keys()) socket.terminate();
    close(server);
  }
}
