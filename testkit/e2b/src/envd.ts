// The daemon that E2B runs inside each sandbox.

import type { IncomingMessage, ServerResponse } from "node:http";
import { download, upload } from "./files.ts";
import { Refusal, send, urlOf } from "./http.ts";
import { sendSignal, start } from "./processes.ts";
import type { Sandbox } from "./sandbox.ts";

export const ENVD_PORT = 49983;
export const ENVD_VERSION = "0.5.7";

export async function serveEnvd(sandbox: Sandbox, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const line = `${request.method} ${urlOf(request).pathname}`;
  if (line === "GET /health") return send(response, { status: 204 });
  if (request.headers["x-access-token"] !== sandbox.envdToken) {
    throw new Refusal(401, "unauthorized access, please provide a valid access token");
  }
  // A machine that is killed sends no last words.
  const cut = () => response.destroy();
  sandbox.killed.addEventListener("abort", cut);
  response.on("close", () => sandbox.killed.removeEventListener("abort", cut));

  switch (line) {
    case "GET /files":
      return download(sandbox, request, response);
    case "POST /files":
      return send(response, await upload(sandbox, request));
    case "POST /process.Process/Start":
      return start(sandbox, request, response);
    case "POST /process.Process/SendSignal":
      return send(response, await sendSignal(sandbox, request));
    default:
      throw new Refusal(404, `The stand-in's envd has no route for ${line}`);
  }
}
