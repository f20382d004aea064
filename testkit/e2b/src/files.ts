// envd's file transfers.

import { createReadStream, mkdirSync, statSync, writeFileSync } from "node:fs";
import type { IncomingMessage, ServerResponse } from "node:http";
import path from "node:path";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { gunzipSync } from "node:zlib";
import { mediaType, Refusal, type Reply, urlOf } from "./http.ts";
import type { Sandbox } from "./sandbox.ts";

/** Absolute paths are the host's, so one that is meant for a real sandbox's /etc has to be refused. */
function locate(sandbox: Sandbox, name: string | null): string {
  if (!name) throw new Refusal(400, "path is required");
  const file = path.resolve(sandbox.folder, name.replace(/^~\//, ""));
  if (statSync(file, { throwIfNoEntry: false })?.isDirectory()) throw new Refusal(400, `path '${file}' is a directory`);
  if (!file.startsWith(`${sandbox.folder}/`)) throw new Refusal(400, `path '${file}' is outside the sandbox's folder`);
  return file;
}

function store(sandbox: Sandbox, name: string | null, content: Uint8Array) {
  // A late upload must not bring the folder back.
  sandbox.killed.throwIfAborted();
  const file = locate(sandbox, name);
  mkdirSync(path.dirname(file), { recursive: true });
  writeFileSync(file, content);
  return { name: path.basename(file), type: "file", path: file };
}

export async function download(sandbox: Sandbox, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const file = locate(sandbox, urlOf(request).searchParams.get("path"));
  const found = statSync(file, { throwIfNoEntry: false });
  if (!found) throw new Refusal(404, `path '${file}' does not exist`);
  response.writeHead(200, { "content-type": "application/octet-stream", "content-length": found.size });
  await pipeline(createReadStream(file), response);
}

export async function upload(sandbox: Sandbox, request: IncomingMessage): Promise<Reply> {
  const name = urlOf(request).searchParams.get("path");
  const sent = await buffer(request);
  const body = request.headers["content-encoding"] === "gzip" ? gunzipSync(sent) : sent;
  if (mediaType(request) === "application/octet-stream") return { status: 200, body: [store(sandbox, name, body)] };
  if (mediaType(request) !== "multipart/form-data") throw new Refusal(400, "unsupported content type");

  const headers = { "content-type": request.headers["content-type"] ?? "" };
  const form = await new Response(new Uint8Array(body), { headers }).formData();
  const written = [];
  for (const part of form.getAll("file")) {
    if (part instanceof File) written.push(store(sandbox, name ?? part.name, await part.bytes()));
  }
  return { status: 200, body: written };
}
