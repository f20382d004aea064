// Follows a stack from the scripts as they were served back to the project's own source.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { get } from "node:http";
import { SourceMap, type SourceMapPayload } from "node:module";
import { tmpdir } from "node:os";
import path from "node:path";
import { unescape } from "node:querystring";
import { text as readText } from "node:stream/consumers";
import { killFamily } from "./serve/processes.ts";
import { clip } from "./text.ts";
import { within } from "./time.ts";

const MAX_FRAMES = 30;
const MAX_PLACES = 4;
const MAX_LINE_LENGTH = 240;
const FETCH_TIMEOUT_MS = 5_000;
const BUILD_TIMEOUT_MS = 30_000;
const VITE = "node_modules/vite/bin/vite.js";

/** A place in a served script. Lines and columns count from one. */
export interface Frame {
  url: string;
  line: number;
  column: number;
}

interface Place {
  file: string;
  line: number;
  column: number;
  text?: string | undefined;
}

interface Script {
  code: string | undefined;
  map: SourceMap | undefined;
}

export function framesOf(stack: string): Frame[] {
  return [...stack.matchAll(/^\s+at .*?(https?:\/\/\S+?):(\d+):(\d+)\)?$/gm)].map(([, url = "", line, column]) => ({
    url,
    line: Number(line),
    column: Number(column),
  }));
}

/** One for each app, so that the project is built again at most once. */
export class Sources {
  readonly #origin: string;
  readonly #scripts = new Map<string, Promise<Script>>();
  #rebuilt: Promise<Map<string, string>> | undefined;

  constructor(appUrl: string) {
    this.#origin = new URL(appUrl).origin;
  }

  /** Lists the frames in the project's own source, each with its line, or the top frame if there are none. */
  async describe(stack: string | Frame[]): Promise<string> {
    const frames = typeof stack === "string" ? framesOf(stack) : stack;
    const places: Place[] = [];
    for (const frame of frames.filter(({ url }) => url.startsWith(`${this.#origin}/`)).slice(0, MAX_FRAMES)) {
      const place = await this.#placeOf(frame);
      if (!places.some(({ file, line }) => file === place.file && line === place.line)) places.push(place);
    }
    const own = places.filter(({ file }) => !/^@|(^|\/)node_modules\//.test(file));
    return (own.length > 0 ? own.slice(0, MAX_PLACES) : places.slice(0, 1)).map(describePlace).join("\n");
  }

  async #placeOf({ url, line, column }: Frame): Promise<Place> {
    const loading = this.#scripts.get(url) ?? this.#load(url);
    this.#scripts.set(url, loading);
    const { code, map } = await loading;
    const entry = map?.findEntry(line - 1, column - 1);
    if (!map || !entry || !("originalSource" in entry) || !entry.originalSource) {
      return { file: fileOf(url), line, column, text: lineOf(code, line, column) };
    }
    const { sources, sourcesContent } = map.payload;
    const place = { line: entry.originalLine + 1, column: entry.originalColumn + 1 };
    const source = sourcesContent?.[sources.indexOf(entry.originalSource)];
    return { ...place, file: sourceFileOf(entry.originalSource, url), text: lineOf(source, place.line, place.column) };
  }

  async #load(url: string): Promise<Script> {
    const code = await download(url);
    const { pathname } = new URL(url);
    if (code === undefined || !/\.[cm]?[jt]sx?$|\.(vue|svelte)$/.test(pathname)) return { code, map: undefined };

    const link = [...code.matchAll(/^\/\/# sourceMappingURL=(\S+)/gm)].at(-1)?.[1] ?? `${pathname}.map`;
    const inline = link.match(/^data:.*?base64,(.*)/)?.[1];
    const sibling = URL.parse(link, url);
    let map: SourceMap | undefined;
    if (inline) map = parseMap(Buffer.from(inline, "base64").toString());
    else if (sibling?.origin === this.#origin) map = parseMap(await download(sibling.href));
    if (map) return { code, map };

    this.#rebuilt ??= buildMaps().catch(() => new Map());
    // The name holds a hash of the content, so the map of a file with the same name fits.
    return { code, map: parseMap((await this.#rebuilt).get(`${path.basename(pathname)}.map`)) };
  }
}

function describePlace({ file, line, column, text }: Place): string {
  return `  at ${file}:${line}:${column}${text ? `\n    ${line} | ${text}` : ""}`;
}

/** Of a minified line, only the part around the column says anything. */
function lineOf(source: string | null | undefined, line: number, column: number): string | undefined {
  const text = source?.split(/\r?\n/)[line - 1];
  if (!text) return undefined;
  const start = text.length > MAX_LINE_LENGTH ? Math.max(column - MAX_LINE_LENGTH / 2, 0) : 0;
  return clip(`${start > 0 ? "…" : ""}${text.slice(start).trim()}`, MAX_LINE_LENGTH);
}

function fileOf(url: string): string {
  return unescape(new URL(url).pathname).slice(1) || "index.html";
}

/** A map names its sources from wherever it was written, so the project's file is the longest ending that exists. */
function sourceFileOf(source: string, scriptUrl: string): string {
  const resolved = fileOf(URL.parse(source, scriptUrl)?.href ?? scriptUrl);
  const parts = resolved.split("/");
  if (parts.includes("node_modules")) return parts.slice(parts.indexOf("node_modules")).join("/");
  return parts.map((_, start) => parts.slice(start).join("/")).find((file) => existsSync(file)) ?? resolved;
}

function parseMap(json: string | undefined): SourceMap | undefined {
  try {
    return json ? new SourceMap(JSON.parse(json) as SourceMapPayload) : undefined;
  } catch {
    // A server may answer with its front page where there is no map.
    return undefined;
  }
}

function download(url: string): Promise<string | undefined> {
  if (!url.startsWith("http:")) return Promise.resolve(undefined);
  return new Promise((resolve) => {
    get(url, { agent: false, signal: AbortSignal.timeout(FETCH_TIMEOUT_MS) }, (response) => {
      readText(response).then(
        (body) => resolve(response.statusCode === 200 ? body : undefined),
        () => resolve(undefined),
      );
    }).on("error", () => resolve(undefined));
  });
}

/** A production build has no maps, so this builds the project again, elsewhere, and gives its maps by file name. */
async function buildMaps(): Promise<Map<string, string>> {
  if (!existsSync(VITE)) return new Map();
  const folder = mkdtempSync(path.join(tmpdir(), "maps-"));
  try {
    const flags = ["--sourcemap", "hidden", "--base=/", "--outDir", folder];
    const vite = spawn(process.execPath, [VITE, "build", ...flags], { stdio: "ignore", detached: true });
    const kill = () => vite.pid && killFamily(vite.pid);
    process.once("exit", kill);
    await within(BUILD_TIMEOUT_MS, once(vite, "exit"));
    kill();
    process.off("exit", kill);
    const maps = readdirSync(folder, { recursive: true, encoding: "utf8" }).filter((file) => file.endsWith(".map"));
    return new Map(maps.map((file) => [path.basename(file), readFileSync(path.join(folder, file), "utf8")]));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
