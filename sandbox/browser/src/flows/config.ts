// Writes the Playwright config that wraps the project's own for a check.

import { writeFileSync } from "node:fs";
import path from "node:path";
import type { PlaywrightTestConfig } from "@playwright/test";
import type { PlaywrightCommand } from "./script.ts";

export interface Overrides {
  appUrl: string;
  executablePath: string;
  args: string[];
}

/** It goes beside the project's config, so that relative paths keep their meaning. The caller deletes it. */
export function writeWrapper({ folder, config }: PlaywrightCommand, overrides: Overrides): string {
  // The wrapper has to be the same kind of module as the file that it imports.
  const kind = config?.match(/\.([cm])[jt]s$/)?.[1] ?? "";
  const file = path.join(folder, `siesta-${process.pid}.config.${kind}ts`);
  const lines = [
    config ? `import own from ${JSON.stringify(`./${path.basename(config)}`)};` : "const own = {};",
    `export default (${override.toString()})(own, ${JSON.stringify(overrides)});`,
  ];
  writeFileSync(file, lines.join("\n"));
  return file;
}

/** Its source is copied into the wrapper, so it can use nothing else from this module. */
export function override(own: PlaywrightTestConfig, overrides: Overrides): PlaywrightTestConfig {
  const { appUrl, executablePath, args } = overrides;
  const servers = [own.webServer ?? []].flat();
  const projects = own.projects ?? [{}];

  const kept = new Set(
    projects.filter((project) => {
      const use = { ...own.use, ...project.use };
      return (use.browserName ?? use.defaultBrowserType ?? "chromium") === "chromium";
    }),
  );
  // Flows that were written for other browsers alone are better run in Chromium than not at all.
  if (kept.size === 0 && projects[0]) kept.add(projects[0]);
  for (const { dependencies = [], teardown } of kept) {
    for (const other of projects) {
      if (other.name && [...dependencies, teardown].includes(other.name)) kept.add(other);
    }
  }

  const forced = projects
    .filter((project) => kept.has(project))
    .map((project) => {
      const use = { ...own.use, ...project.use };
      delete use.channel;
      delete use.connectOptions;
      use.browserName = "chromium";
      use.headless = true;
      use.launchOptions = {
        ...use.launchOptions,
        executablePath,
        args: [...(use.launchOptions?.args ?? []), ...args],
        chromiumSandbox: false,
      };
      use.screenshot = "on";
      use.video = "off";
      use.trace = "off";
      if (servers.length === 0) use.baseURL = appUrl;
      return { ...project, use };
    });

  // A project's server with a fixed port is already running there, and could not be started a second time.
  const appPort = new URL(appUrl).port;
  for (const server of servers) {
    if (`${server.port ?? URL.parse(server.url ?? "")?.port}` === appPort) server.reuseExistingServer = true;
  }
  // A global set-up reads its options from the first project.
  return { ...own, use: {}, projects: forced, failOnFlakyTests: false };
}
