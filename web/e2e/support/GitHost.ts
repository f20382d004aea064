import { execFile, execFileSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { close, listen } from "./loopback";

export const GIT_TOKEN = "git-token-0815";

// None of the developer's own settings or hooks.
const ENV = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };

export const git = (cwd: string, ...args: string[]) =>
  execFileSync("git", ["-c", "user.name=Ada", "-c", "user.email=ada@example.test", ...args], {
    cwd,
    env: ENV,
    encoding: "utf8",
  }).trim();

/** One empty repository behind `git http-backend`, which lets in only `GIT_TOKEN`. */
export async function startGitHost(root: string) {
  const folder = join(root, "app.git");
  mkdirSync(folder, { recursive: true });
  git(folder, "init", "--bare", "--initial-branch=main");

  const server = createServer((request, response) => {
    const credentials = Buffer.from(request.headers.authorization?.split(" ")[1] ?? "", "base64").toString();
    if (!credentials.includes(GIT_TOKEN)) return void response.writeHead(401, { "WWW-Authenticate": "Basic" }).end();
    const [PATH_INFO, QUERY_STRING = ""] = (request.url ?? "").split("?");
    const env = {
      ...ENV,
      GIT_PROJECT_ROOT: root,
      GIT_HTTP_EXPORT_ALL: "1",
      REMOTE_USER: "ada",
      REQUEST_METHOD: request.method,
      CONTENT_TYPE: request.headers["content-type"],
      HTTP_CONTENT_ENCODING: request.headers["content-encoding"],
      PATH_INFO,
      QUERY_STRING,
    };
    const backend = execFile("git", ["http-backend"], { env, encoding: "buffer" }, (_error, output) => {
      const split = output.indexOf("\r\n\r\n");
      const type = /Content-Type: (.*)/.exec(output.subarray(0, split).toString())?.[1] ?? "text/plain";
      response.writeHead(200, { "Content-Type": type }).end(output.subarray(split + 4));
    });
    // It may end without reading.
    backend.stdin?.on("error", () => {});
    void buffer(request).then((body) => backend.stdin?.end(body));
  });
  return { folder, url: `${await listen(server)}/app.git`, [Symbol.dispose]: () => close(server) };
}
