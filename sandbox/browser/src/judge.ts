// Judges the app in the working directory. Takes a `Request` as its argument, and prints a `Report` as its last line.

import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Report, Request } from "./protocol.ts";
import { clip, messageOf } from "./text.ts";

/** The last resort. Each step has shorter limits of its own, which say more. */
const DEADLINE_MS = { tour: 200_000, flows: 900_000, dev: 200_000 };

async function judge(request: Request): Promise<Report> {
  if (request.step === "flows") {
    const { runFlows } = await import("./flows/run.ts");
    return { checks: [await runFlows(request)] };
  }
  if (request.step === "dev") {
    const { tryDevScript } = await import("./serve/dev.ts");
    return { checks: [await tryDevScript()] };
  }
  const { startAndTour } = await import("./tour/mod.ts");
  return { checks: await startAndTour(request) };
}

async function report(): Promise<Report> {
  try {
    const request = JSON.parse(process.argv[2] ?? "") as Request;
    if (!Object.hasOwn(DEADLINE_MS, request.step)) return { errored: "The request names no known step." };
    const interruption = Promise.race([
      sleep(DEADLINE_MS[request.step], "The check ran out of time."),
      once(process, "SIGTERM").then(() => "The check was stopped."),
      new Promise<string>((resolve) => {
        process.on("uncaughtException", (error) => resolve(`The check broke: ${messageOf(error)}`));
      }),
    ]);
    return await Promise.race([judge(request), interruption.then((errored) => ({ errored }))]);
  } catch (error) {
    return { errored: clip(messageOf(error), 4_000) };
  }
}

// Clipping can split a surrogate pair, which strict JSON parsers reject.
const line = JSON.stringify(await report(), (_, value: unknown) =>
  typeof value === "string" ? value.toWellFormed() : value,
);
// Whatever starts a process also ends it in a handler for `exit`.
process.stdout.write(`${line}\n`, () => process.exit(0));
