// Lists the flows for the owner, and keeps their pictures.

import { copyFileSync, mkdirSync, statSync } from "node:fs";
import path from "node:path";
import type { Tried } from "../protocol.ts";
import type { Flow } from "./report.ts";

const MAX_PICTURES = 40;

/** The list is in the order of `flows`. Failures get a picture first, and then the flows of the newest files. */
export function listTried(flows: Flow[], folder: string): Tried[] {
  const failed = (flow: Flow) => Number(flow.outcome === "failed");
  const modified = (flow: Flow) => statSync(flow.file, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const pictured = flows
    .filter(({ screenshot, outcome }) => screenshot && outcome !== "absent")
    .toSorted((a, b) => failed(b) - failed(a) || modified(b) - modified(a))
    .slice(0, MAX_PICTURES);

  mkdirSync(folder, { recursive: true });
  return flows.map((flow, index) => {
    const { title, outcome, screenshot } = flow;
    if (!screenshot || !pictured.includes(flow)) return { title, outcome };
    const picture = `flow-${index + 1}${path.extname(screenshot)}`;
    copyFileSync(screenshot, path.join(folder, picture));
    return { title, outcome, picture };
  });
}
