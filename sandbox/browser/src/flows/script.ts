// Reads the project's `e2e` script, to learn whether it ends in `playwright test` and with which config.

import { existsSync, readFileSync, statSync } from "node:fs";
import path from "node:path";

const CONFIG_NAMES = ["ts", "js", "mts", "mjs", "cts", "cjs"].map((extension) => `playwright.config.${extension}`);
/** What may stand before `playwright`: a variable, a launcher, or a launcher's flag. */
const PREFIX = /^(\w+=.*|-.*|npx|bunx|npm|pnpm|yarn|exec|env|cross-env)$/s;

export interface PlaywrightCommand {
  /** Playwright reads a config's relative paths from this folder. */
  folder: string;
  config: string | undefined;
}

export function readScript(): string | undefined {
  if (!existsSync("package.json")) return undefined;
  return (JSON.parse(readFileSync("package.json", "utf8")) as { scripts?: { e2e?: string } }).scripts?.e2e;
}

export function configIn(folder: string): string | undefined {
  return CONFIG_NAMES.map((name) => path.join(folder, name)).find((file) => existsSync(file));
}

export function playwrightCommandOf(script: string): PlaywrightCommand | undefined {
  const commands = commandsOf(script);
  const last = commands.at(-1) ?? [];
  const [program = "", subcommand, ...flags] = last.slice(last.findIndex((word) => !PREFIX.test(word)));
  if (path.basename(program) !== "playwright" || subcommand !== "test") return undefined;

  const moves = commands.filter(([name]) => name === "cd").map(([, folder = ""]) => folder);
  const place = path.resolve(...moves, configFlagOf(flags) ?? ".");
  const found = statSync(place, { throwIfNoEntry: false });
  // The script fails by itself if it names a config that is missing, and says so best.
  if (!found) return undefined;
  if (found.isDirectory()) return { folder: place, config: configIn(place) };
  return { folder: path.dirname(place), config: place };
}

function commandsOf(script: string): string[][] {
  const commands: string[][] = [[]];
  for (const [token] of script.trim().matchAll(/(?:"[^"]*"|'[^']*'|>&|[^\s;&|"'])+|[;&|\n]+/g)) {
    if (/^[;&|\n]/.test(token)) commands.push([]);
    else commands.at(-1)?.push(token.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"));
  }
  return commands;
}

function configFlagOf(flags: string[]): string | undefined {
  const index = flags.findLastIndex((flag) => /^(-c|--config(=|$))/.test(flag));
  return flags[index]?.replace(/^(--config=?|-c)/, "") || (index >= 0 ? flags[index + 1] : undefined);
}
