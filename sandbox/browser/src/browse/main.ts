// `browse`: runs a few Playwright steps against the dev server, and prints what the visitors then see.

import { text as readText } from "node:stream/consumers";
import { isatty } from "node:tty";
import { parseArgs } from "node:util";
import { Worker } from "node:worker_threads";
import { messageOf } from "../text.ts";
import { forgetLastPicture } from "./pictures.ts";
import { browse } from "./run.ts";

const RUN_TIMEOUT_MS = 100_000;
const KILL_TIMEOUT_MS = 115_000;
const HELP = `Usage: browse [--phone] [--dark] ['STEPS']      or      browse <<'EOF' … EOF

Opens the app on the dev server with empty storage and runs STEPS, which are Playwright JavaScript with await.
Then it prints each page's accessibility tree and any errors, and saves a picture. With no steps it just looks.

  page               a visitor, already on the front page; page.goto("/about") goes elsewhere
  await visitor()    another visitor's page, with storage of its own
  await look(page?)  prints the tree and saves a picture in mid-run
  expect             Playwright's, if the project has @playwright/test
  helpers            what e2e/helpers.ts exports, if the project has that file
  console.log(…)     prints a value

An action times out after 5 s, and the run after 100 s. Dialogs are accepted. Outside hosts cannot be reached.`;

async function main(): Promise<number> {
  forgetLastPicture();
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: { phone: { type: "boolean" }, dark: { type: "boolean" }, help: { type: "boolean", short: "h" } },
  });
  if (values.help) {
    console.log(HELP);
    return 0;
  }
  if (process.env.CHROMIUM_TURNED_OFF !== undefined) {
    throw new Error("There is no browser here: the operator has turned it off.");
  }
  if (!process.env.CHROMIUM) throw new Error("There is no browser here: Chromium is not installed.");

  killAfter(KILL_TIMEOUT_MS);
  const steps = positionals.length > 0 || isatty(0) ? positionals.join("\n") : await readText(process.stdin);
  const url = process.env.PREVIEW_URL || "http://localhost:5173";
  const outcome = await browse(steps, { url, phone: !!values.phone, dark: !!values.dark }, RUN_TIMEOUT_MS);
  return outcome === "passed" ? 0 : 1;
}

/** A step that loops without awaiting stops every timer on this thread. Chromium ends when its pipe closes. */
function killAfter(ms: number): void {
  const code = `setTimeout(() => {
    process.getBuiltinModule("fs").writeSync(1, "The run did not end, and was stopped. Does a step loop for ever?\\n");
    process.kill(process.pid, "SIGKILL");
  }, ${ms});`;
  new Worker(code, { eval: true }).unref();
}

const code = await main().catch((error: unknown) => {
  console.log(messageOf(error));
  return 1;
});
// The steps may have left timers behind.
process.stdout.write("", () => process.exit(code));
