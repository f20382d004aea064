// What `siesta-bench` writes to standard input, already validated, and what it reads back. docs/bench.md has the steps.

export type Viewport = "desktop" | "phone";

export type Target = {
  role?: string;
  name?: string;
  label?: string;
  text?: string;
  within?: { role: string; text?: string };
  nth?: number;
};

export type Action = "click" | "check" | "uncheck" | "fill" | "select" | "press";
export type Move = "goto" | "reload" | "back" | "advance" | "visitor" | "follow" | "restart";
export type Assertion =
  | "see"
  | "not_see"
  | "has_text"
  | "has_value"
  | "count"
  | "is_checked"
  | "is_disabled"
  | "is_enabled"
  | "is_focused"
  | "fits"
  | "no_errors";

export type Step = Target & { do: Action | Move | Assertion; value?: string; count?: number };

export type Check = { viewport?: Viewport; axe?: boolean; steps?: Step[] };

export type Request = {
  url: string;
  chromium: string;
  patienceMs: number;
  folder: string;
  pages?: string[];
  checks?: Check[];
};

export type Verdict = { passed: boolean; detail: string };
export type Screenshot = { page: string; viewport: Viewport; file: string };
export type Response = { checks: Verdict[]; screenshots: Screenshot[] };

/** What the driver prints. The runner answers "restart" with a `Verdict`, once it has restarted the app. */
export type Message = "restart" | { done: Response };
