// envd's process service, in Connect's JSON encoding.

import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import type { IncomingMessage, ServerResponse } from "node:http";
import path from "node:path";
import { buffer } from "node:stream/consumers";
import { mediaType, Refusal, type Reply } from "./http.ts";
import type { Sandbox } from "./sandbox.ts";
import { array, integer, matching, object, optional, parse, readBody, string, stringMap } from "./schema.ts";

const STREAM = "application/connect+json";
const MESSAGE = 0;
const LAST = 2;

const Start = object({
  process: object({ cmd: string, args: optional(array(string)), envs: optional(stringMap), cwd: optional(string) }),
  tag: optional(string),
});
const SendSignal = object({
  process: object({ pid: optional(integer(0)), tag: optional(string) }),
  signal: matching(/^SIGNAL_SIG(TERM|KILL)$/),
});

const running = new Set<{ sandbox: Sandbox; child: ChildProcess; tag?: string }>();

function frame(flag: number, message: object): Buffer {
  const payload = Buffer.from(JSON.stringify(message));
  const header = Buffer.alloc(5, flag);
  header.writeUInt32BE(payload.length, 1);
  return Buffer.concat([header, payload]);
}

function unframe(body: Buffer): string {
  if (body.length < 5 || body[0] !== MESSAGE || body.readUInt32BE(1) !== body.length - 5) {
    throw new Error("protocol error: the body is not one uncompressed frame");
  }
  return body.toString("utf8", 5);
}

async function launch(sandbox: Sandbox, body: Buffer) {
  sandbox.killed.throwIfAborted();
  const { process: wanted, tag } = parse(Start, unframe(body));
  const cwd = path.resolve(sandbox.folder, wanted.cwd ?? "");
  if (!existsSync(cwd)) throw new Error(`cwd '${cwd}' does not exist`);

  const given = { ...sandbox.settings.envVars, ...wanted.envs };
  const env = {
    HOME: sandbox.folder,
    SANDBOX_IP: sandbox.address,
    E2B_SANDBOX_ID: sandbox.id,
    ...given,
    PATH: `${sandbox.settings.template.bin}:${given.PATH ?? process.env.PATH}`,
  };
  // A login shell would read the host's /etc/profile, which resets PATH.
  const noProfile = path.basename(wanted.cmd) === "bash" ? ["--noprofile"] : [];
  const child = sandbox.family.spawn([wanted.cmd, ...noProfile, ...(wanted.args ?? [])], cwd, env);
  await once(child, "spawn");
  const entry = { sandbox, child, tag };
  running.add(entry);
  child.on("exit", () => running.delete(entry));
  return child;
}

/** Protobuf's JSON leaves out zero and false, and the words are Go's. */
function ending(code: number | null, signal: NodeJS.Signals | null): object {
  if (code === 0) return { exited: true, status: "exit status 0" };
  const word = signal === "SIGKILL" ? "killed" : signal === "SIGTERM" ? "terminated" : signal;
  const status = signal ? `signal: ${word}` : `exit status ${code}`;
  return { exitCode: code ?? -1, exited: signal ? undefined : true, status, error: status };
}

export async function start(sandbox: Sandbox, request: IncomingMessage, response: ServerResponse): Promise<void> {
  if (mediaType(request) !== STREAM) throw new Refusal(415, `Content-Type must be ${STREAM}`);
  const body = await buffer(request);
  // A stream's errors travel in its last frame, under a 200.
  response.writeHead(200, { "content-type": STREAM });
  const isOpen = () => !response.writableEnded && !response.destroyed;
  const emit = (event: object) => isOpen() && response.write(frame(MESSAGE, { event }));
  const finish = (error?: { code: string; message: string }) => isOpen() && response.end(frame(LAST, { error }));

  const child = await launch(sandbox, body).catch((error: Error) => {
    finish({ code: "invalid_argument", message: error.message });
  });
  if (!child) return;

  emit({ start: { pid: child.pid } });
  // These go on reading after the client has left, or the process would block on a full pipe.
  child.stdout.on("data", (chunk: Buffer) => emit({ data: { stdout: chunk.toString("base64") } }));
  child.stderr.on("data", (chunk: Buffer) => emit({ data: { stderr: chunk.toString("base64") } }));

  const pingSeconds = Number(request.headers["keepalive-ping-interval"]) || 90;
  const ping = setInterval(() => emit({ keepalive: {} }), pingSeconds * 1000);
  const expire = () => {
    finish({ code: "deadline_exceeded", message: "context deadline exceeded" });
    child.kill("SIGKILL");
  };
  const timeoutMs = Number(request.headers["connect-timeout-ms"]);
  const deadline = timeoutMs > 0 ? setTimeout(expire, timeoutMs) : undefined;

  const end = (code: number | null, signal: NodeJS.Signals | null) => {
    clearInterval(ping);
    clearTimeout(deadline);
    emit({ end: ending(code, signal) });
    finish();
  };
  // The end waits for the output to close, which the process's children can delay, unless it was sent a signal.
  child.on("close", end);
  child.on("exit", (code, signal) => child.killed && end(code, signal));
}

export async function sendSignal(sandbox: Sandbox, request: IncomingMessage): Promise<Reply> {
  const { process: wanted, signal } = await readBody(SendSignal, request);
  const found = [...running].find(
    (each) => each.sandbox === sandbox && (wanted.tag ? each.tag === wanted.tag : each.child.pid === wanted.pid),
  );
  if (!found)
    return { status: 404, body: { code: "not_found", message: `process ${wanted.tag ?? wanted.pid} not found` } };
  found.child.kill(signal === "SIGNAL_SIGKILL" ? "SIGKILL" : "SIGTERM");
  return { status: 200, body: {} };
}
