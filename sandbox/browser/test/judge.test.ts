// The judge as Siesta runs it.

import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { test } from "node:test";
import type { Check, Report } from "../src/protocol.ts";
import { html, requestFor, runJudge, withScript, withServer } from "./projects.ts";

const NO_BROWSER = { CHROMIUM_TURNED_OFF: "1" };

function checksOf(report: Report): Check[] {
  assert.ok("checks" in report, JSON.stringify(report));
  return report.checks;
}

const outcomesOf = (report: Report) => checksOf(report).map(({ name, outcome }) => `${name} ${outcome}`);

void test("tours without the proxy, and advises of a placeholder that is no fault", async () => {
  const files = { "index.html": html("<h1>Your app will appear here</h1>") };
  const report = await runJudge(
    files,
    { HTTP_PROXY: "http://proxy.invalid" },
    { ...requestFor(files), expectsApp: false },
  );
  assert.deepEqual(outcomesOf(report), ["start absent", "render passed"]);
  assert.match(checksOf(report)[1]?.advice?.[0] ?? "", /placeholder/);
});

void test("starts the server without a browser, and leaves none of it running", async () => {
  const files = withServer("Hello");
  files["server.js"] += '(await import("node:fs")).writeFileSync(`${process.env.DATA_DIR}/pid`, `${process.pid}`);';
  assert.deepEqual(outcomesOf(await runJudge(files, NO_BROWSER)), ["start passed", "render absent"]);
  const stat = `/proc/${readFileSync("data/pid", "utf8")}/stat`;
  assert.ok(!existsSync(stat) || readFileSync(stat, "utf8").includes(") Z "));
});

void test("a server that throws at its start is the only check", async () => {
  const report = await runJudge(withScript('throw new Error("no database")'), NO_BROWSER);
  assert.deepEqual(outcomesOf(report), ["start failed"]);
  assert.match(checksOf(report)[0]?.output ?? "", /exit code 1[^]*\nserver\.js:1[^]*no database/);
});

void test("without a Chromium that works there is no verdict", async () => {
  const files = { "index.html": html("Hello") };
  assert.match(JSON.stringify(await runJudge(files, { CHROMIUM: "" })), /^{"errored":.*SIESTA_CHROMIUM.*siesta doctor/);
  assert.match(
    JSON.stringify(await runJudge(files, { CHROMIUM: "/bin/false" })),
    /^{"errored":"Chromium would not start/,
  );
});
