// A registry of tiny packages on the loopback, behind a proxy that refuses every other host as a sandbox's does.

import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import path from "node:path";
import type { TestContext } from "node:test";

const PACKAGES = [
  { name: "tiny", version: "1.0.0" },
  { name: "tiny", version: "1.1.0" },
  { name: "@scope/tool", version: "1.0.0" },
  { name: "extra", version: "1.0.0" },
  { name: "picky", version: "1.0.0", peerDependencies: { tiny: "^1.1.0" } },
  { name: "built", version: "1.0.0", scripts: { postinstall: "echo > made" } },
].map((manifest) => ({ manifest, tarball: pack(manifest) }));

function pack(manifest: object): Buffer {
  const folder = mkdtempSync(path.join(tmpdir(), "tarball-"));
  mkdirSync(path.join(folder, "package"));
  writeFileSync(path.join(folder, "package/package.json"), JSON.stringify(manifest));
  const tarball = execFileSync("tar", ["-czf", "-", "-C", folder, "package"]);
  rmSync(folder, { recursive: true });
  return tarball;
}

export function tarballPath(name: string, version: string): string {
  return `${name}/-/${path.basename(name)}-${version}.tgz`;
}

export class Registry {
  url = "";
  state: "up" | "failing" | "limiting" | "resetting" | "silent" = "up";
  /** Versions that have not been published yet. */
  withheld: string[] = [];
  downloads: string[] = [];

  static async start(t: TestContext): Promise<Registry> {
    const registry = new Registry();
    const server = createServer((request, response) => registry.answer(request, response));
    server.on("connect", (request, socket) => {
      socket.on("error", () => {});
      if (request.url !== new URL(registry.url).host) return void socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
      socket.write("HTTP/1.1 200 OK\r\n\r\n");
      server.emit("connection", socket);
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    t.after(() => server.close().closeAllConnections());
    registry.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/npm/`;
    return registry;
  }

  get variables(): NodeJS.ProcessEnv {
    const proxy = new URL(this.url).origin;
    const proxies = { HTTP_PROXY: proxy, HTTPS_PROXY: proxy, http_proxy: proxy, https_proxy: proxy };
    return { ...proxies, NO_PROXY: "localhost", no_proxy: "localhost", npm_config_registry: this.url };
  }

  private answer(request: IncomingMessage, response: ServerResponse): void {
    const address = decodeURIComponent(new URL(request.url ?? "", this.url).href);
    if (!address.startsWith(this.url)) return void response.writeHead(403).end();
    if (this.state === "silent") return;
    if (this.state === "resetting") return void request.socket.resetAndDestroy();
    if (this.state === "limiting") return void response.writeHead(429).end();
    if (this.state === "failing") return void response.writeHead(503).end();
    const wanted = address.slice(this.url.length);
    const file = PACKAGES.find(({ manifest }) => tarballPath(manifest.name, manifest.version) === wanted);
    if (file) {
      this.downloads.push(wanted);
      return void response.end(file.tarball);
    }
    const versions = PACKAGES.filter(({ manifest }) => manifest.name === wanted)
      .filter(({ manifest }) => !this.withheld.includes(manifest.version))
      .map(({ manifest, tarball }) => ({
        ...manifest,
        hasInstallScript: "scripts" in manifest,
        dist: {
          tarball: this.url + tarballPath(manifest.name, manifest.version),
          integrity: `sha512-${createHash("sha512").update(tarball).digest("base64")}`,
          shasum: createHash("sha1").update(tarball).digest("hex"),
        },
      }));
    response.writeHead(versions.length > 0 ? 200 : 404, { "content-type": "application/json" });
    response.end(
      JSON.stringify({
        name: wanted,
        "dist-tags": { latest: versions.at(-1)?.version },
        versions: Object.fromEntries(versions.map((entry) => [entry.version, entry])),
        time: Object.fromEntries(versions.map(({ version }) => [version, "2020-01-01T00:00:00.000Z"])),
      }),
    );
  }
}
