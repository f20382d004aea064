// The sandbox's registry, proxy, certificates and cache, in the variables that each tool reads.

import { homedir } from "node:os";
import path from "node:path";
import semver from "semver";
import { pinOf } from "./choose.ts";
import { OWN_FOLDER } from "./modules.ts";
import { fieldsOf, type Project } from "./project.ts";
import type { Tool } from "./tools.ts";

type Variables = NodeJS.ProcessEnv;

export const PUBLIC_REGISTRY = "https://registry.npmjs.org/";
/** A script's own tool may change `npm_config_registry`, so a nested command reads this first. */
const REGISTRY_VARIABLE = "SIESTA_REGISTRY";
export const REGISTRY = (process.env[REGISTRY_VARIABLE] || process.env.npm_config_registry || PUBLIC_REGISTRY).replace(
  /\/*$/,
  "/",
);
export const FETCH_TIMEOUT_MS = Number(process.env.npm_config_fetch_timeout) || 45_000;
const FETCH_RETRIES = process.env.npm_config_fetch_retries ?? "2";

export function cacheFolder(...names: string[]): string {
  return path.resolve(process.env.PACKAGE_CACHE || path.join(homedir(), ".cache/packages"), ...names);
}

function prefixed(prefix: string, settings: Record<string, string>): Variables {
  return Object.fromEntries(Object.entries(settings).map(([name, value]) => [prefix + name, value]));
}

const SHARED_SETTINGS = {
  registry: REGISTRY,
  engine_strict: "false",
  script_shell: "/bin/sh",
  update_notifier: "false",
  fetch_timeout: String(FETCH_TIMEOUT_MS),
  fetch_retries: FETCH_RETRIES,
  fetch_retry_mintimeout: "1000",
  fetch_retry_maxtimeout: "10000",
};

function sharedEnvironment(): Variables {
  return {
    npm_config_cache: cacheFolder("npm"),
    ...process.env,
    ...prefixed("npm_config_", SHARED_SETTINGS),
    [REGISTRY_VARIABLE]: REGISTRY,
  };
}

export function npmEnvironment(): Variables {
  const settings = { audit: "false", fund: "false", loglevel: "error", omit_lockfile_registry_resolved: "true" };
  return { ...sharedEnvironment(), ...prefixed("npm_config_", settings) };
}

export function environmentOf(project: Project, tool: Tool): Variables {
  const major = semver.major(tool.version);
  if (tool.name === "npm") return npmEnvironment();
  if (tool.name === "pnpm") return { ...sharedEnvironment(), ...pnpmVariables(project, major) };
  if (tool.name === "bun") return { ...sharedEnvironment(), ...bunVariables() };
  // Berry refuses a variable that it does not know, and a script of classic Yarn's would pass some on.
  const inherited = Object.entries(sharedEnvironment()).filter(([name]) => !name.startsWith("YARN_"));
  const own = major < 2 ? classicVariables() : berryVariables(project, major);
  return { ...Object.fromEntries(inherited), ...own, SKIP_YARN_COREPACK_CHECK: "1" };
}

function pnpmVariables(project: Project, major: number): Variables {
  const settings: Record<string, string> = {
    ...SHARED_SETTINGS,
    store_dir: cacheFolder("pnpm/store"),
    cache_dir: cacheFolder("pnpm/cache"),
    // A link would let an edit in node_modules reach the store.
    package_import_method: "clone-or-copy",
    enable_global_virtual_store: "false",
    confirm_modules_purge: "false",
    // Under `CI` the default is to refuse any change to the lock file.
    frozen_lockfile: "false",
    manage_package_manager_versions: "false",
    package_manager_strict: "false",
    pm_on_fail: "ignore",
    verify_deps_before_run: "false",
  };
  if (major >= 10 && pinOf(project)?.name !== "pnpm") {
    // The owner's pnpm may be one that runs every build script.
    settings.strict_dep_builds = "false";
    if (!listsBuilds(project)) settings.dangerously_allow_all_builds = "true";
  }
  return prefixed(major >= 11 ? "pnpm_config_" : "npm_config_", settings);
}

function listsBuilds(project: Project): boolean {
  const settings = { ...fieldsOf(project.manifest.pnpm), ...project.settings("pnpm-workspace.yaml") };
  return Object.keys(settings).some((name) => /^(allowBuilds|(only|never)BuiltDependencies)/.test(name));
}

function bunVariables(): Variables {
  return {
    BUN_CONFIG_REGISTRY: REGISTRY,
    BUN_INSTALL_CACHE_DIR: cacheFolder("bun"),
    DO_NOT_TRACK: "1",
  };
}

function classicVariables(): Variables {
  return prefixed("YARN_", {
    REGISTRY,
    // Yarn refuses to run even a script if its `CACHE_FOLDER` cannot be written.
    PREFERRED_CACHE_FOLDER: cacheFolder("yarn"),
    IGNORE_PATH: "1",
    IGNORE_ENGINES: "true",
    SCRIPT_SHELL: "/bin/sh",
    NETWORK_TIMEOUT: String(FETCH_TIMEOUT_MS),
    DISABLE_SELF_UPDATE_CHECK: "true",
  });
}

function berryVariables(project: Project, major: number): Variables {
  const { hostname, protocol } = new URL(REGISTRY);
  const settings: Record<string, string> = {
    NPM_REGISTRY_SERVER: REGISTRY.slice(0, -1),
    GLOBAL_FOLDER: cacheFolder("berry"),
    ENABLE_GLOBAL_CACHE: "true",
    INSTALL_STATE_PATH: project.path(OWN_FOLDER, "install-state.gz"),
    NODE_LINKER: project.settings(".yarnrc.yml").nodeLinker === "pnpm" ? "pnpm" : "node-modules",
    IGNORE_PATH: "1",
    ENABLE_TELEMETRY: "false",
    ENABLE_IMMUTABLE_INSTALLS: "false",
    ENABLE_INLINE_BUILDS: "true",
    HTTP_TIMEOUT: String(FETCH_TIMEOUT_MS),
    HTTP_RETRY: FETCH_RETRIES,
  };
  if (major >= 4) settings.ENABLE_HARDENED_MODE = "false";
  if (protocol === "http:") settings.UNSAFE_HTTP_WHITELIST = hostname;
  // Berry reads none of the usual variables for a proxy, and has none for exceptions.
  const { HTTP_PROXY, HTTPS_PROXY, NO_PROXY = "" } = process.env;
  if (!NO_PROXY.split(",").includes(hostname)) {
    if (HTTP_PROXY) settings.HTTP_PROXY = HTTP_PROXY;
    if (HTTPS_PROXY) settings.HTTPS_PROXY = HTTPS_PROXY;
  }
  return prefixed("YARN_", settings);
}
