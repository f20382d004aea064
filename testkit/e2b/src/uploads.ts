// The bucket that holds builds' archives. Its signed links are as fussy as the fussiest store that E2B runs on.

import { randomUUID } from "node:crypto";
import { createWriteStream, existsSync } from "node:fs";
import { mkdir, rename } from "node:fs/promises";
import type { IncomingMessage } from "node:http";
import path from "node:path";
import { pipeline } from "node:stream/promises";
import { Refusal, type Reply, urlOf } from "./http.ts";
import { matching } from "./schema.ts";

export const Hash = matching(/^[0-9a-f]{64}$/);

export class Uploads {
  readonly #folder: string;
  readonly #signature = randomUUID();

  constructor(folder: string) {
    this.#folder = folder;
  }

  archive(hash: string): string {
    return path.join(this.#folder, `${Hash(hash, "hash")}.tar.gz`);
  }

  link(request: IncomingMessage, hash: string) {
    return {
      present: existsSync(this.archive(hash)),
      url: `http://127.0.0.1:${request.socket.localPort}/uploads/${hash}?signature=${this.#signature}`,
      headers: { "x-ms-blob-type": "BlockBlob" },
    };
  }

  async receive(request: IncomingMessage): Promise<Reply> {
    const { method, headers } = request;
    const url = urlOf(request);
    if (method !== "PUT" || url.searchParams.get("signature") !== this.#signature || headers["content-type"]) {
      throw new Refusal(403, "The signature covers only a PUT to this link with no Content-Type");
    }
    if (!headers["content-length"]) throw new Refusal(501, "An upload needs a Content-Length");
    if (!headers["x-ms-blob-type"]) throw new Refusal(400, "An upload needs the headers that came with its link");

    // An upload that breaks off must not count as present.
    const archive = this.archive(path.basename(url.pathname));
    const partial = `${archive}.${randomUUID()}`;
    await mkdir(this.#folder, { recursive: true });
    await pipeline(request, createWriteStream(partial));
    await rename(partial, archive);
    return { status: 200 };
  }
}
