// Puts the tour's result into words.

import type { Check } from "../protocol.ts";
import type { App } from "../serve/mod.ts";
import { Sources } from "../sources.ts";
import { clip, count, tail } from "../text.ts";
import { MAX_ADVICE, MAX_OUTPUT_LENGTH, MAX_PROBLEMS } from "./bounds.ts";
import type { AppFault } from "./fault.ts";
import { FAILURE_PICTURE_TIMEOUT_MS, type Notes, takePicture } from "./notes.ts";
import { explainReactError } from "./react-errors.ts";
import type { Tab } from "./tab.ts";
import type { Walk } from "./walk.ts";

const MAX_HOSTS = 5;
const MAX_STEPS_LENGTH = 1_500;
const MAX_LOG_LENGTH = 1_000;
const LOCAL_HOST = /^(localhost|127\.0\.0\.1)(:|$)/;

/** The tour at one size, once it has ended. */
export interface Visit {
  tab: Tab;
  walk: Walk;
  notes: Notes;
  fault?: AppFault;
}

function hostsOf(visits: Visit[]): string[] {
  return [...new Set(visits.flatMap(({ tab }) => [...tab.network.unreachableHosts]))].toSorted().slice(0, MAX_HOSTS);
}

export async function failed(visit: Visit, { problems }: AppFault, app: App, pictures: string): Promise<Check> {
  const { tab, walk } = visit;
  const picture = await takePicture(tab, pictures, "tour-failure.jpg", FAILURE_PICTURE_TIMEOUT_MS);
  // A page that loops would take the processor from the build that gives the source maps.
  await tab.close();

  const sources = new Sources(app.url);
  const distinct = problems.filter(
    ({ message }, index) => index === problems.findIndex((other) => other.message === message),
  );
  const described: string[] = [];
  for (const { message, frames } of distinct.slice(0, MAX_PROBLEMS)) {
    described.push(`${explainReactError(message)}\n${await sources.describe(frames ?? [])}`.trim());
  }

  const { name, width, height } = tab.size;
  const opening = `The app broke at ${name} size (${width}x${height}). To reproduce it:\n${clip(walk.trail.describe(), MAX_STEPS_LENGTH)}`;
  const closing: string[] = [];
  if (problems.some(({ isOfServer }) => isOfServer) && app.log()) {
    closing.push(`The end of the server's log:\n${tail(withoutTimes(app.log()), MAX_LOG_LENGTH)}`);
  }
  const hosts = clip(hostsOf([visit]).join(", "), 200);
  if (hosts) closing.push(`This check has no network, so it did not reach ${hosts}. The app must work without it.`);
  const room = MAX_OUTPUT_LENGTH - [opening, ...closing].join("\n\n").length - 2;
  const output = [opening, clip(described.join("\n\n"), room), ...closing]
    .join("\n\n")
    .replaceAll(tab.origin, "")
    .replaceAll(`${process.cwd()}/`, "");
  return { name: "render", outcome: "failed", output, ...(picture && { picture }) };
}

/** The same failure has to read the same, so that a repair which changed nothing is seen to be one. */
function withoutTimes(log: string): string {
  return log.replace(
    /\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d[\d.]*Z?|\b\d\d?:\d\d:\d\d(\.\d+)?( [AP]M)?|\b[\d.]+ ?ms\b/g,
    "…",
  );
}

export function passed(visits: Visit[]): Check {
  const walks = visits.map(({ walk }) => walk);
  const pages = new Set(walks.flatMap((walk) => [...walk.pages.keys()])).size;
  const controls = Math.max(...walks.map((walk) => walk.controlsTried.size));
  const bounds = [...new Set(walks.flatMap((walk) => [...walk.boundsHit]))];
  const hosts = hostsOf(visits);

  const sentences = walks.every((walk) => walk.leavesAtOnce)
    ? ["The front page sends a visitor elsewhere, so the tour saw nothing of the app."]
    : [`The tour opened ${count(pages, "page")} and tried ${count(controls, "control")}, at desktop and phone size.`];
  if (bounds.length > 0)
    sentences.push(`It did not try everything, as it reached the limit of ${bounds.join(" and of ")}.`);
  if (hosts.length > 0) sentences.push(`Not reachable from this check: ${hosts.join(", ")}.`);

  const local = hosts
    .filter((host) => LOCAL_HOST.test(host))
    .map((host) => `The app calls ${host}, which for a visitor is their own computer.`);
  // The phone's advice comes first, so that a long audit does not crowd it out.
  const noted = visits.toReversed().flatMap(({ notes }) => [...notes.advice.values()]);
  return {
    name: "render",
    outcome: "passed",
    output: sentences.join(" "),
    advice: [...new Set([...local, ...noted])].slice(0, MAX_ADVICE),
    tried: visits.flatMap(({ notes }) => notes.tried),
  };
}

export function flawed(visits: Visit[], flaws: string[]): Check {
  const check = passed(visits);
  return { ...check, outcome: "failed", output: `${check.output} The app works, but:\n${flaws.join("\n")}`, flaws };
}
