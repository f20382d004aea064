import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { override } from "../src/flows/config.ts";
import { playwrightCommandOf } from "../src/flows/script.ts";
import type { Check, Report, Request, Serving } from "../src/protocol.ts";
import { Project, ROOT } from "./project.ts";

const FILES: Serving = { kind: "files", folder: "dist" };
const PAGE = { "dist/index.html": "<h1>Leeks</h1>" };
const IMPORT = `import { expect, test } from "@playwright/test";\n`;
const TEMPLATE = {
  ...PAGE,
  "package.json": manifest("playwright test --pass-with-no-tests", "module"),
  "playwright.config.ts": readFileSync(path.join(ROOT, "../template/playwright.config.ts"), "utf8"),
};

function manifest(e2e: string, type = "commonjs"): string {
  return JSON.stringify({ type, scripts: { e2e, start: "node server.cjs" } });
}

async function judge(project: Project, serving = FILES, variables = {}): Promise<Report> {
  const request: Request = { step: "flows", serving, expectsApp: true, pictures: project.path("pictures") };
  const { stdout } = await project.run("node", [path.join(ROOT, "src/judge.ts"), JSON.stringify(request)], variables);
  return JSON.parse(stdout) as Report;
}

async function check(project: Project, serving = FILES, variables = {}): Promise<Check> {
  const report = await judge(project, serving, variables);
  assert.ok("checks" in report && report.checks[0], JSON.stringify(report));
  return report.checks[0];
}

await test("each flow is listed, and a failure is described for its repair", async (t) => {
  const project = new Project(t, {
    ...TEMPLATE,
    "server.cjs": `require("http").createServer((request, response) => {
      console.log("served " + request.url + " in 12ms");
      response.setHeader("content-type", "text/html").end("<h1>Leeks</h1>");
    }).listen(process.env.PORT);`,
    "e2e/empty.e2e.ts": "",
    "e2e/shop.e2e.ts": `${IMPORT}
      test.describe("Shop", () => { test("opens", async ({ page }) => { await page.goto("/"); }); });
      test("is flaky", ({}, { retry }) => { expect(retry).toBe(1); });
      test.skip("is skipped", () => {});
      test.fail("is marked", () => { throw new Error("no"); });
      test("has a basket", async ({ page }) => {
        await page.goto("/shop");
        await expect(page).toHaveURL("/basket", { timeout: 100 });
      });`,
  }).withPlaywright();
  const { outcome, output, tried = [], advice } = await check(project, { kind: "script" });

  assert.equal(outcome, "failed");
  assert.deepEqual(
    tried.map((flow) => [
      flow.title,
      flow.outcome,
      !!flow.picture && existsSync(project.path(`pictures/${flow.picture}`)),
    ]),
    [
      ["Shop › opens", "passed", true],
      ["is flaky", "passed", false],
      ["is skipped", "absent", false],
      ["is marked", "failed", false],
      ["has a basket", "failed", true],
    ],
  );
  assert.match(advice?.[0] ?? "", /"is flaky".*second run/);
  for (const part of [
    "no test from e2e/empty.e2e.ts",
    "test.fail()",
    "(e2e/shop.e2e.ts:7)",
    'heading "Leeks"',
    "served /shop",
  ]) {
    assert.ok(output.includes(part), `${part} is not in ${output}`);
  }
  for (const part of ["\u001b", "127.0.0.1", "12ms", project.folder]) assert.ok(!output.includes(part), output);
  assert.ok(!readdirSync(project.folder).some((name) => name.startsWith("siesta")));
});

await test("a CommonJS project's config is found by its flag, and only its Chromium projects run", async (t) => {
  const project = new Project(t, {
    ...PAGE,
    "package.json": manifest("true && X=1 playwright test -c tests/own.js --reporter=list"),
    "tests/own.js": `module.exports = { projects: [
      { name: "chrome", use: { channel: "chrome", baseURL: "http://localhost:1" } },
      { name: "firefox", use: { browserName: "firefox" } },
    ] };`,
    "tests/a.spec.js": `require("@playwright/test").test("opens", async ({ page }) => { await page.goto("/"); });`,
  }).withPlaywright();
  const { outcome, tried } = await check(project);
  assert.deepEqual([outcome, tried], ["passed", [{ title: "opens", outcome: "passed", picture: "flow-1.png" }]]);
});

await test("no flows, or no browser by choice, is absent", async (t) => {
  const project = new Project(t, { ...PAGE, "package.json": manifest("playwright test") }).withPlaywright();
  assert.deepEqual(await check(project), { name: "e2e", outcome: "absent", output: "The project has no flows." });
  project.write("a.spec.ts", "syntax error");
  assert.equal((await check(project, FILES, { CHROMIUM_TURNED_OFF: "1" })).outcome, "absent");
});

await test("test.only fails", async (t) => {
  const project = new Project(t, { ...TEMPLATE, "e2e/a.e2e.ts": `${IMPORT}test.only("a", () => {});` });
  const { outcome, output } = await check(project.withPlaywright());
  assert.equal(outcome, "failed");
  assert.match(output, /focused with '.only'/);
});

await test("a browser that will not start gives no verdict", async (t) => {
  const project = new Project(t, { ...TEMPLATE, "e2e/a.e2e.ts": `${IMPORT}test("a", ({ page }) => {});` });
  assert.ok("errored" in (await judge(project.withPlaywright(), FILES, { CHROMIUM: "/bin/false" })));
});

await test("any other script is run as it is, and once more if it fails", async (t) => {
  const script = 'echo run >> runs; echo "at $APP_URL with ${DATA_DIR##*/}"; test $(wc -l < runs) = 4';
  const project = new Project(t, { ...PAGE, "package.json": manifest(script) });
  const output = "`npm run e2e` failed.\n\nat APP_URL with data";
  assert.deepEqual(await check(project), { name: "e2e", outcome: "failed", output, tried: [] });
  assert.equal((await check(project)).outcome, "passed");
});

await test("only a script's last command decides whether it is Playwright's", () => {
  for (const script of [
    "playwright test",
    "tsc; npx -y playwright test e2e",
    "A='b c' node_modules/.bin/playwright test",
  ]) {
    assert.ok(playwrightCommandOf(script), script);
  }
  for (const script of [
    "cypress run",
    "playwright test && echo done",
    "echo 'a; playwright test'",
    "playwright install",
  ]) {
    assert.equal(playwrightCommandOf(script), undefined, script);
  }
});

await test("a config keeps its own server, and the projects that Chromium's depend on", () => {
  const { projects = [] } = override(
    {
      webServer: { command: "serve", port: 3000 },
      use: { baseURL: "http://localhost:3000" },
      projects: [
        { name: "sign-in", use: { browserName: "webkit" } },
        { name: "chromium", dependencies: ["sign-in"] },
        { name: "safari", use: { defaultBrowserType: "webkit" } },
      ],
    },
    { appUrl: "http://127.0.0.1:4000", executablePath: "chromium", args: [] },
  );
  assert.deepEqual(
    projects.map(({ name, use }) => `${name} ${use?.browserName} ${use?.baseURL}`),
    ["sign-in chromium http://localhost:3000", "chromium chromium http://localhost:3000"],
  );
});
