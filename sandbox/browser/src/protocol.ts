// What Siesta asks of `judge.ts`, and what that answers. `verify/src/judge.rs` is the other side.

/** How the app is served while it is judged. */
export type Serving =
  /** A build's output, relative to the project, served as a published site is. */
  | { kind: "files"; folder: string }
  /** The project's `start` script, or else a command for the server that its framework has built. */
  | { kind: "script"; command?: string }
  /** The dev server, for a project that has neither. */
  | { kind: "running"; url: string };

export interface Request {
  /** `dev` only tries the `dev` script, and needs no other field. */
  step: "tour" | "flows" | "dev";
  serving: Serving;
  /** Whether the commit holds an app of its own, so that the template's placeholder is a fault. */
  expectsApp: boolean;
  /** Whether the tour goes on past what does not keep the app from working, and lists it. */
  listsFlaws?: boolean;
  /** The folder for pictures, which a report names by file. */
  pictures: string;
}

export type Outcome = "passed" | "failed" | "absent";

/** A page that the tour saw, or a flow. */
export interface Tried {
  title: string;
  /** A flow that was skipped is `absent`. */
  outcome: Outcome;
  picture?: string;
}

export interface Check {
  name: "preview" | "start" | "render" | "e2e";
  outcome: Outcome;
  /** For a failure, this is written for the model that repairs it. */
  output: string;
  /** The page as it was when the check failed. */
  picture?: string;
  advice?: string[];
  tried?: Tried[];
  /** Set if the tour failed only on these. */
  flaws?: string[];
}

/** `errored` means that nothing was learned about the app, and says why. */
export type Report = { checks: Check[] } | { errored: string };
