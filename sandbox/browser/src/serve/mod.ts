// Serves the project in the working directory as publishing would.

import type { Serving } from "../protocol.ts";
import type { App } from "./app.ts";
import { serveFiles } from "./files.ts";
import { runStartScript } from "./script.ts";

export { type App, dataFolder, DoesNotStart } from "./app.ts";

export async function serve(serving: Serving): Promise<App> {
  switch (serving.kind) {
    case "files":
      return serveFiles(serving.folder);
    case "script":
      return runStartScript(serving.command);
    case "running":
      return { url: serving.url, log: () => "", stop: async () => {} };
  }
}
