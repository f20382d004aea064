// The ways in which a tour ends early.

import type { Frame } from "../sources.ts";

export interface Problem {
  message: string;
  frames?: Frame[];
  /** Whether the server's log may explain it. */
  isOfServer?: boolean;
  /** Set if the rest of the app can work in spite of it. It is worded the same in every run. */
  flaw?: string;
}

/** The app is broken. Any other error means that nothing was learned about it. */
export class AppFault extends Error {
  readonly problems: Problem[];

  constructor(...problems: Problem[]) {
    super(problems[0]?.message);
    this.problems = problems;
  }
}

/** The server dropped a request. A dev server does that while it restarts or bundles dependencies again. */
export class ServerAway extends Error {}
