// An app that is being served, however that is done.

export interface App {
  /** The front page. With a server that Siesta started, this is an origin with no slash at its end. */
  url: string;
  /** The end of what the app's server has printed. */
  log(): string;
  /** How the app's server ended, such as "exit code 1", if it has. */
  ended?(): string | undefined;
  stop(): Promise<void>;
}

/** The message is written for the model that repairs the app. */
export class DoesNotStart extends Error {}
