// Talks to `siesta-bench`, which started this process. Each message is one line of JSON.

import type { Message, Request, Verdict } from "./protocol.ts";

/** Node's `readline` would also end a line at U+2028, which JSON allows inside a string. */
async function* readLines(): AsyncGenerator<string, void> {
  let unfinished = "";
  for await (const chunk of process.stdin.setEncoding("utf8") as AsyncIterable<string>) {
    const lines = (unfinished + chunk).split("\n");
    unfinished = lines.pop() ?? "";
    yield* lines;
  }
}

const input = readLines();

async function receive(): Promise<unknown> {
  const line = await input.next();
  if (line.done) throw new Error("The runner closed the driver's input.");
  return JSON.parse(line.value);
}

export function send(message: Message): Promise<void> {
  return new Promise((resolve) => process.stdout.write(`${JSON.stringify(message)}\n`, () => resolve()));
}

export async function readRequest(): Promise<Request> {
  return (await receive()) as Request;
}

/** The verdict says whether the app serves again. */
export async function askForRestart(): Promise<Verdict> {
  await send("restart");
  return (await receive()) as Verdict;
}
