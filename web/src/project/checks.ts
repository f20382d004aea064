// How the checks are put to a person who is no programmer.

import type { CheckName, CheckResult } from "@/api/generated";

interface Wording {
  label: string;
  /** As the subject of a sentence, after "the". */
  title: string;
  /** What passing it means. */
  meaning: string;
}

const WORDING: Record<CheckName, Wording> = {
  install: { label: "Packages", title: "package check", meaning: "The packages that the app needs can be installed" },
  typecheck: { label: "Types", title: "type check", meaning: "The parts of the code fit together" },
  lint: { label: "Code rules", title: "code rules check", meaning: "The code avoids common mistakes" },
  build: { label: "Build", title: "build check", meaning: "The app can be built for publishing" },
  test: { label: "Code tests", title: "code test check", meaning: "The tests of the app’s code pass" },
  preview: { label: "Preview", title: "preview check", meaning: "The preview answers" },
  start: { label: "Server", title: "server check", meaning: "The app’s server starts" },
  render: {
    label: "Tour",
    title: "tour of the app",
    meaning: "The app’s links and controls cause no errors, at desktop and phone size",
  },
  e2e: { label: "Flows", title: "flow check", meaning: "What you asked for works when it is tried step by step" },
  other: { label: "Other", title: "last check", meaning: "A check that this version does not know" },
};

const FIRST_SCREEN: Wording = {
  label: "First screen",
  title: "first screen check",
  meaning: "The app’s first screen draws something",
};

/** In older logs `render` drew only the first screen. They have no `install` check, and list no pages. */
export const predatesTour = (checks: readonly CheckResult[]) =>
  !checks.some(({ name, tried }) => name === "install" || tried?.length);

/** `checks` are all those of the same verification. */
export function describeCheck(name: CheckName, checks: readonly CheckResult[]): Wording {
  if (name === "render" && predatesTour(checks)) return FIRST_SCREEN;
  return WORDING[name] ?? { ...WORDING.other, label: name, title: `${name} check` };
}

/** A failure that came with the project's import bars nothing. */
export const isBar = ({ outcome, isOldFailure }: CheckResult) => outcome === "failed" && !isOldFailure;

export const firstFailure = (checks: readonly CheckResult[]) => checks.find(isBar);

export const failedCheckTitle = (checks: readonly CheckResult[]) =>
  describeCheck(firstFailure(checks)?.name ?? "other", checks).title;

/** Most apps have no server, and lack nothing for it. */
export const isWorthShowing = ({ name, outcome }: CheckResult) => name !== "start" || outcome !== "absent";
