// An app that is being served, however that is done.

import path from "node:path";

export interface App {
  /** The front page. With a server that Siesta started, this is an origin with no slash at its end. */
  url: string;
  /** The end of what the app's server has printed. */
  log(): string;
  /** How the app's server ended, such as "exit code 1", if it has. */
  ended?(): string | undefined;
  stop(): Promise<void>;
}

/** The app's DATA_DIR. Flows are given it too, as they may need a file that the app keeps there. */
export function dataFolder(): string {
  return path.resolve("data");
}

/** The message is written for the model that repairs the app. */
export class DoesNotStart extends Error {}
