import assert from "node:assert/strict";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import path from "node:path";
import { test, type TestContext } from "node:test";
import { Project, ROOT } from "./project.ts";

const BROWSE = path.join(ROOT, "bin/browse");
const PAGE = `<!doctype html><title>Shop</title><meta name="viewport" content="width=device-width">
  <h1 style="width: 600px">Leeks</h1><button>Buy</button><script src="/app.js"></script>`;
const SCRIPT = `document.querySelector("button").onclick = async () => {
  localStorage.bought = confirm("Sure?");
  console.warn("Low stock");
  await fetch("/api/buy");
  basket.push(1);
};`;

/** Like a dev server that has just been restarted, it drops the first request. */
async function serveShop(t: TestContext, project: Project): Promise<NodeJS.ProcessEnv> {
  let requests = 0;
  const server = createServer((request, response) => {
    if (requests++ === 0) request.socket.destroy();
    else if (request.url === "/") response.setHeader("content-type", "text/html").end(PAGE);
    else if (request.url === "/app.js") response.end(SCRIPT);
    else if (request.url === "/api/buy") {
      project.write("logs/server.log", "[vite] (client) hmr update /src/App.tsx\nNo such table\n");
      response.writeHead(500).end();
    } else response.writeHead(404).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return { PREVIEW_URL: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, TMPDIR: project.folder };
}

await test("two visitors' steps are run, and all that went wrong is reported", async (t) => {
  const project = new Project(t, { "logs/server.log": "An old line\n", "browse/1.jpg": "", "browse/50.jpg": "" });
  const steps = `await page.getByRole("button", { name: "Buy" }).click();
    const other = await visitor();
    expect(await other.evaluate(() => localStorage.length)).toBe(0);
    await expect(other.getByRole("heading")).toHaveText("Leeks");
    await other.getByText("Pay").click({ timeout: 100 });`;
  const { code, stdout } = await project.withPlaywright().run(BROWSE, ["--phone"], await serveShop(t, project), steps);

  assert.equal(code, 1);
  const parts = [
    'Failed at line 5: await other.getByText("Pay")',
    "Visitor 2: http://",
    '"Shop"\n- heading "Leeks"',
    "scrolls sideways",
    "Uncaught (visitor 1): ReferenceError: basket is not defined\n  at app.js:5",
    "Low stock",
    "GET /api/buy → 500",
    'confirm "Sure?"',
    "Server log:\nNo such table\n",
  ];
  for (const part of parts) assert.ok(stdout.includes(part), `${part} is not in ${stdout}`);
  assert.deepEqual(readdirSync(project.path("browse")).toSorted(), ["50.jpg", "51.jpg", "52.jpg", "last.jpg"]);
});

await test("without @playwright/test, looking works and `expect` says what it needs", async (t) => {
  const project = new Project(t, {});
  const { stdout } = await project.run(BROWSE, ["await look(); expect(1)"], await serveShop(t, project));
  assert.match(stdout, /heading "Leeks".*1\.jpg.*Run `setup-flows`.*2\.jpg/s);
});

await test("a syntax error or a missing browser is said plainly", async (t) => {
  const project = new Project(t, {});
  assert.match((await project.run(BROWSE, ["1;\nconst = 2"])).stdout, /^Failed at line 2: const = 2/);
  const { code, stdout } = await project.run(BROWSE, [], { CHROMIUM_TURNED_OFF: "1" });
  assert.deepEqual([code, stdout], [1, "There is no browser here: the operator has turned it off.\n"]);
});

await test("a bracket that is left open is blamed on no line past the steps", async (t) => {
  const { stdout } = await new Project(t, {}).run(BROWSE, ["if (true) {\n"]);
  assert.match(stdout, /^A bracket or a quote is never closed/);
});

await test("a run that takes no picture leaves none to be mistaken for its own", async (t) => {
  const project = new Project(t, { "browse/1.jpg": "earlier", "browse/last.jpg": "earlier" });
  await project.run(BROWSE, ["const = 2"], { TMPDIR: project.folder });
  assert.deepEqual(readdirSync(project.path("browse")), ["1.jpg"]);
});

await test("steps can use the helpers of the project's flows", async (t) => {
  const project = new Project(t, {
    "package.json": '{"type": "module"}',
    "e2e/helpers.ts": "export const greet = (name: string) => `Hello ${name}`;",
  });
  const { stdout } = await project.run(BROWSE, ['return helpers.greet("Ann")'], await serveShop(t, project));
  assert.match(stdout, /^Hello Ann\n/);
});
