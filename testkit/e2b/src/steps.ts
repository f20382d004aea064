// Checks a build's steps as far as that can be done without running them, and unpacks what they copy.

import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import path from "node:path";
import { promisify } from "node:util";
import { array, boolean, object, optional, string } from "./schema.ts";
import { Hash, type Uploads } from "./uploads.ts";

export const Step = object({
  type: string,
  args: optional(array(string)),
  filesHash: optional(Hash),
  force: optional(boolean),
});

async function tar(...args: string[]): Promise<string> {
  return (await promisify(execFile)("tar", args, { maxBuffer: Infinity })).stdout;
}

async function unpack(archive: string, source: string, folder: string): Promise<void> {
  if (!existsSync(archive)) throw new Error("failed to open files object from storage: object does not exist");
  // The client has expanded any glob, so only the folders before it have to be there.
  const named = path.join("/", source.replace(/[^/]*[*?[{].*/, ""), "/");
  const entries = (await tar("--quoting-style=literal", "-tzf", archive)).split("\n").filter(Boolean);
  if (!entries.some((entry) => path.join("/", entry, "/").startsWith(named))) {
    throw new Error(`source path does not exist: ${source}`);
  }
  await tar("--no-same-owner", "-xzf", archive, "-C", folder);
}

export async function checkStep(step: ReturnType<typeof Step>, uploads: Uploads, folder: string): Promise<void> {
  const type = step.type.toUpperCase();
  const args = step.args ?? [];
  switch (type) {
    case "RUN":
    case "USER":
    case "WORKDIR":
      if (args.length === 0) throw new Error(`${type} requires an argument`);
      return;
    case "ENV":
    case "ARG":
      if (args.length === 0 || args.length % 2 !== 0) throw new Error(`${type} requires pairs of a key and a value`);
      return;
    case "COPY":
    case "ADD": {
      const [source, target] = args;
      if (!source || !target) throw new Error(`${type} requires a local path and a container path argument`);
      if (!step.filesHash) throw new Error(`${type} requires files hash to be set`);
      return unpack(uploads.archive(step.filesHash), source, folder);
    }
    default:
      throw new Error(`command type ${type} is not implemented`);
  }
}
