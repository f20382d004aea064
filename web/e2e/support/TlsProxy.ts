import { execFile } from "node:child_process";
import { request as forward, type IncomingMessage } from "node:http";
import { createServer } from "node:https";
import { connect, type Socket } from "node:net";
import { pipeline } from "node:stream";
import { promisify } from "node:util";
import { close, listen } from "./loopback";

/** A key and its certificate, in one PEM text. */
async function throwawayCertificate(): Promise<string> {
  const command = "req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=siesta.test -keyout -";
  return (await promisify(execFile)("openssl", command.split(" "))).stdout;
}

const forwardedHeaders = ({ headers, socket }: IncomingMessage) => ({
  ...headers,
  "x-forwarded-for": socket.remoteAddress,
  "x-forwarded-proto": "https",
});

/** Ends TLS and passes everything on to one loopback port, keeping the Host header, as an operator's proxy would. */
export async function withTlsProxy(target: number, run: (port: string) => Promise<void>) {
  const pem = await throwawayCertificate();
  const server = createServer({ key: pem, cert: pem }, (request, response) => {
    const { method, url: path } = request;
    // With no agent there is no idle connection whose closing could race with the next request.
    const options = { host: "127.0.0.1", port: target, method, path, headers: forwardedHeaders(request), agent: false };
    const upstream = forward(options, (answer) => {
      response.writeHead(answer.statusCode ?? 502, answer.rawHeaders);
      answer.on("error", () => response.destroy()).pipe(response);
    });
    upstream.on("error", () => response.destroy());
    response.on("close", () => upstream.destroy());
    request.pipe(upstream);
  });
  server.keepAliveTimeout = 0;

  const tunnels: Socket[] = [];
  server.on("upgrade", (request, browser, head) => {
    const upstream = connect(target, "127.0.0.1");
    tunnels.push(upstream);
    const headers = Object.entries(forwardedHeaders(request)).map(([name, value]) => `${name}: ${String(value)}\r\n`);
    upstream.write(`${request.method} ${request.url} HTTP/1.1\r\n${headers.join("")}\r\n`);
    upstream.write(head);
    pipeline(browser, upstream, browser, () => {});
  });

  try {
    await run(new URL(await listen(server)).port);
  } finally {
    for (const tunnel of tunnels) tunnel.destroy();
    close(server);
  }
}
