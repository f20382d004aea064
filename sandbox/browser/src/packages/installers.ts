// How each tool is made to install what the lock file says, and to go on if the lock file is stale.

import { yarnRequests } from "./mismatches.ts";
import { expectSuccess, type Finished } from "./output.ts";

export interface Installer {
  /** The lock file as the tool saw it at the start, if there is one. */
  lock: string | undefined;
  /** The lock file as the tool has left it. */
  lockNow(): string;
  run(...words: string[]): Promise<Finished>;
}

export type Outcome = "matched" | "stale";

const NPM_CHECK = ["ci", "--dry-run", "--ignore-scripts", "--include=dev", "--package-lock"];
const NPM_INSTALL = ["install", "--no-save", "--include=dev", "--package-lock"];
const NPM_STALE = /code (EUSAGE|ELOCKVERIFY)\b/;
const NPM_PEERS = /code ERESOLVE\b/;
const PNPM_STALE = /ERR_PNPM_(\w*LOCKFILE\w*|MISSING_TARBALL_INTEGRITY)|Cannot proceed with the frozen|frozen-lockfile/;

/**
 * A real `npm ci` would first delete the template's packages, most of which the project has too. So it only checks the
 * lock file, and `npm install` then makes the packages match that.
 */
export async function installWithNpm(npm: Installer): Promise<Outcome> {
  const flags = npm.lock === undefined ? undefined : await flagsThatFit(npm);
  let installed = await npm.run(...NPM_INSTALL, ...(flags ?? []));
  if (!installed.succeeded && NPM_PEERS.test(installed.output)) {
    installed = await npm.run(...NPM_INSTALL, "--legacy-peer-deps");
  }
  expectSuccess(installed);
  return npm.lock === undefined || flags ? "matched" : "stale";
}

/** A lock file does not say how its owner got past peers that disagree, so each way is tried. */
async function flagsThatFit(npm: Installer): Promise<string[] | undefined> {
  let peersDisagree = false;
  for (const flags of [[], ["--force"], ["--legacy-peer-deps"]]) {
    if (flags[0] === "--force" && !peersDisagree) continue;
    const checked = await npm.run(...NPM_CHECK, ...flags);
    if (checked.succeeded) return flags;
    peersDisagree = NPM_PEERS.test(checked.output);
    if (!peersDisagree && !NPM_STALE.test(checked.output)) expectSuccess(checked);
  }
  return undefined;
}

export async function installWithPnpm(pnpm: Installer): Promise<Outcome> {
  const words = ["install", "--reporter=append-only"];
  if (pnpm.lock !== undefined) {
    const frozen = await pnpm.run(...words, "--frozen-lockfile");
    if (frozen.succeeded) return "matched";
    if (!PNPM_STALE.test(frozen.output)) expectSuccess(frozen);
  }
  expectSuccess(await pnpm.run(...words, "--no-frozen-lockfile", "--prefer-offline"));
  return pnpm.lock === undefined ? "matched" : "stale";
}

/** Its own `--frozen-lockfile` overlooks workspaces, so the test is whether it had to resolve anything. */
export async function installWithClassicYarn(yarn: Installer): Promise<Outcome> {
  expectSuccess(await yarn.run("install", "--non-interactive", "--no-progress", "--production=false"));
  const before = yarnRequests(yarn.lock ?? yarn.lockNow());
  return yarnRequests(yarn.lockNow()).isSubsetOf(before) ? "matched" : "stale";
}

/** Its own `--immutable` also refuses a lock file that another release of Yarn would only word differently. */
export async function installWithBerry(yarn: Installer): Promise<Outcome> {
  expectSuccess(await yarn.run("install"));
  const requests = (lock: string) =>
    new Set([...yarnRequests(lock)].filter((request) => !request.includes("builtin<")));
  const changed = requests(yarn.lockNow()).symmetricDifference(requests(yarn.lock ?? yarn.lockNow()));
  return changed.size === 0 ? "matched" : "stale";
}

export async function installWithBun(bun: Installer): Promise<Outcome> {
  const words = ["install", "--no-save", "--no-progress", "--backend=copyfile"];
  if (bun.lock !== undefined) {
    const frozen = await bun.run(...words, "--frozen-lockfile");
    if (frozen.succeeded) return "matched";
    if (!/lockfile is frozen|(parse|load) lockfile/.test(frozen.output)) expectSuccess(frozen);
  }
  expectSuccess(await bun.run(...words));
  return bun.lock === undefined ? "matched" : "stale";
}
