// Loaded into a tool that runs on Node, so that it reads and writes copies of some of the project's files.
// The real files never change, whenever the workspace is saved or the tool is killed.

import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import path from "node:path";

export interface Redirects {
  /** Each real file's copy, by absolute path. */
  copies: Record<string, string>;
  nodeOptions: string;
  /** The tool's file, if its scripts start it again directly. Then every process of that file sees the copies. */
  program?: string;
}

const ONE_PATH =
  "access appendFile chmod chown createReadStream createWriteStream exists lstat open readFile rm stat unlink utimes writeFile";
const TWO_PATHS = "copyFile rename";

function redirect(copies: Map<string, string>, file: unknown): unknown {
  if (typeof file !== "string") return file;
  // An atomic write goes through a file beside the real one, which has a number after its name.
  const [, real = "", suffix = ""] = /^(.*?)(\.\d+|\.[\w.-]*tmp)?$/s.exec(path.resolve(file)) ?? [];
  const copy = copies.get(real);
  return copy ? copy + suffix : file;
}

function patch(module: object, name: string, paths: number, copies: Map<string, string>): void {
  const original: unknown = Reflect.get(module, name);
  if (typeof original !== "function") return;
  const patched = function (this: unknown, ...values: unknown[]): unknown {
    const redirected = values.map((value, index) => (index < paths ? redirect(copies, value) : value));
    return Reflect.apply(original, this, redirected);
  };
  Reflect.set(module, name, Object.defineProperties(patched, Object.getOwnPropertyDescriptors(original)));
}

function isRunning(program: string): boolean {
  const main = process.argv[1] ?? "";
  return fs.existsSync(main) && fs.realpathSync(main) === fs.realpathSync(program);
}

function apply(redirects: Redirects): void {
  // The project's scripts see the real files.
  if (redirects.program === undefined) {
    delete process.env.SIESTA_REDIRECTS;
    process.env.NODE_OPTIONS = redirects.nodeOptions;
  } else if (!isRunning(redirects.program)) {
    return;
  }
  const copies = new Map(Object.entries(redirects.copies));
  for (const name of `${ONE_PATH} ${TWO_PATHS}`.split(" ")) {
    const paths = TWO_PATHS.split(" ").includes(name) ? 2 : 1;
    patch(fs, name, paths, copies);
    patch(fs, `${name}Sync`, paths, copies);
    patch(fs.promises, name, paths, copies);
  }
  syncBuiltinESMExports();
}

if (process.env.SIESTA_REDIRECTS) apply(JSON.parse(process.env.SIESTA_REDIRECTS) as Redirects);
