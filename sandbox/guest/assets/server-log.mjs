// Remembers what the server printed lately. An error page often says only "Internal Error", and the place is there.

import { setTimeout as sleep } from "node:timers/promises";
import { framesOf, withoutColours } from "./stack-frames.mjs";

/**
 * Any visitor gets this, so it leaves out the error's message, which may quote a key or the app's data.
 * @typedef {{ name: string, clues: import("./places.mjs").Clue[] }} Failure
 */

const KEPT_WRITES = 200;
/** A server may print its error just after it has answered. */
const PRINT_WAIT_MS = 150;
const ERROR_LINE = /\b(\w*Error)(?: \[\w+\])?: /;

/** @type {{ at: number, text: string }[]} */
const writes = [];

export function recordOutput() {
  for (const stream of [process.stdout, process.stderr]) {
    const write = stream.write.bind(stream);
    Object.assign(stream, {
      /** @param {Parameters<typeof write>} args */
      write(...args) {
        writes.push({ at: performance.now(), text: String(args[0]) });
        if (writes.length > KEPT_WRITES) writes.shift();
        return write(...args);
      },
    });
  }
}

/**
 * @param {number} since By `performance.now()`.
 * @returns {Promise<Failure | undefined>} The first error printed since then.
 */
export async function failureSince(since) {
  await sleep(PRINT_WAIT_MS);
  const printed = writes.filter(({ at }) => at >= since).map(({ text }) => text);
  const log = withoutColours(printed.join(""));
  const error = ERROR_LINE.exec(log);
  if (!error) return undefined;
  const stack = log.slice(error.index).match(/^\s+at .*$/gm) ?? [];
  return { name: error[1], clues: framesOf(stack.join("\n")) };
}
