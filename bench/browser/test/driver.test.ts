// Runs the driver as `siesta-bench` does, in the Chromium at CHROMIUM or /usr/bin/chromium, on pages served from here.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdtempDisposableSync, readFileSync } from "node:fs";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { describe, test, type TestContext } from "node:test";
import { promisify } from "node:util";
import type { Message, Request, Response, Step, Verdict } from "../src/protocol.ts";

async function serve(t: TestContext, listener: RequestListener): Promise<string> {
  const server = createServer(listener).listen(0, "127.0.0.1");
  t.after(() => server.close().closeAllConnections());
  await once(server, "listening");
  return `http://app.localhost:${(server.address() as AddressInfo).port}/`;
}

function servePage(t: TestContext, body: string): Promise<string> {
  const head = `<!doctype html><html lang="en"><title>App</title><meta name="viewport" content="width=device-width">`;
  return serve(t, (_, response) => response.setHeader("content-type", "text/html").end(`${head}<body>${body}`));
}

/** `restart` stands in for the runner, which restarts the app when the driver asks. */
async function drive(request: Partial<Request>, restart?: () => Verdict): Promise<Response> {
  const chromium = process.env.CHROMIUM ?? "/usr/bin/chromium";
  const run = promisify(execFile)(process.execPath, [path.join(import.meta.dirname, "../src/main.ts")]);
  const { stdin, stdout } = run.child;
  assert.ok(stdin && stdout);
  stdin.write(`${JSON.stringify({ chromium, patienceMs: 20_000, ...request })}\n`);
  let response: Response | undefined;
  createInterface(stdout).on("line", (line) => {
    const message = JSON.parse(line) as Message;
    if (message !== "restart") response = message.done;
    else if (restart) stdin.write(`${JSON.stringify(restart())}\n`);
    else stdin.end();
  });
  await run;
  assert.ok(response);
  return response;
}

/** The detail of each check, which is empty if it passed. */
async function details(url: string, ...checks: Step[][]): Promise<string[]> {
  const response = await drive({ url, checks: checks.map((steps) => ({ steps })) });
  return response.checks.map(({ detail }) => detail);
}

// The first three mostly wait for the driver's own time limits to pass, so the others run meanwhile.
await describe("the driver", { concurrency: 3 }, () => {
  void test("an app that hangs or reloads for ever fails its check, and the next one runs", async (t) => {
    const url = await servePage(
      t,
      `<button onclick="for (;;);">Spin</button>
     <script>if (location.search === "?hang") for (;;); if (location.search === "?again") location.reload()</script>`,
    );
    const found = await details(
      url,
      [{ do: "click", text: "Spin" }],
      [{ do: "goto", value: "/?hang" }],
      [{ do: "goto", value: "/?again" }],
      [{ do: "see", text: "Spin" }],
    );
    assert.match(found.join("\n"), /^.*endless loop.*\n.*endless loop.*\n.*keeps reloading.*\n$/);
  });

  void test("the instrument's failures end the run with one line", async (t) => {
    const url = await serve(t, () => {});
    await assert.rejects(drive({ url, chromium: "/missing" }), { code: 1, stderr: /^Chromium would not start.*\n$/ });
    await assert.rejects(drive({ url, checks: [{}] }), { code: 1, stderr: /^The navigation to \/ never arrived.*\n$/ });
  });

  void test("an absence does not pass before the app is drawn", async (t) => {
    const draw = `document.body.innerHTML = '<p style="width: 3000px">Late</p>'; throw new Error("Oops")`;
    const url = await servePage(t, `<script>setTimeout(() => { ${draw} }, 1000)</script>`);
    const found = await details(url, [{ do: "not_see", text: "Late" }], [{ do: "fits" }], [{ do: "no_errors" }]);
    assert.match(found.join("\n"), /is visible.*\n.*px wide.*\n.*Oops/);
    assert.match((await details(await servePage(t, ""), [{ do: "no_errors" }])).join(), /blank/);
  });

  void test("targets prefer what is exact, visible and innermost", async (t) => {
    const url = await servePage(
      t,
      `<ul><li>Shop <ul>
       <li><b>Milk tea</b> <button onclick="out.value = 'tea'">Add</button>
       <li><b>Milk</b> <button>Add all</button> <button hidden>Add</button>
         <button onclick="out.value = confirm('Sure?') && 12">ADD</button>
     </ul></ul><output id="out" aria-label="It's &quot;out&quot;">0</output>
     <label><input type="checkbox" style="position: absolute; width: 1px; height: 1px; clip-path: inset(50%)"> Cold</label>
     <form aria-label="Size"><select aria-label="Size"><option>Small<option value="l">Large</select></form>`,
    );
    const add: Step = { do: "click", role: "button", name: "Add", within: { role: "listitem", text: "milk" } };
    const label = `It's "out"`;
    const found = await details(
      url,
      [
        add,
        { do: "has_text", label, value: "12" },
        { do: "count", role: "button", name: "Add", count: 2 },
        { do: "check", label: "Cold" },
        { do: "is_checked", label: "Cold" },
        { do: "select", label: "Size", value: "large" },
        { do: "has_value", label: "Size", value: "Large" },
      ],
      [add, { do: "has_text", label, value: "2" }],
    );
    assert.deepEqual(found, ["", `Step 2 (has_text) failed: the element labelled "${label}" reads "12", without "2".`]);
  });

  void test("the clock advances, and a reload keeps its time", async (t) => {
    const tick = `function tick() { now.value = new Date().toISOString(); setTimeout(tick, 1000) } tick()`;
    const url = await servePage(t, `<output id="now"></output><script>${tick}</script>`);
    const later: Step = { do: "has_text", role: "status", value: "2026-03-10T09:02" };
    assert.deepEqual(await details(url, [{ do: "advance", count: 121 }, later, { do: "reload" }, later]), [""]);
  });

  void test("visitors share no storage, keep their pages, and can follow one another", async (t) => {
    const url = await servePage(
      t,
      `<button onclick="localStorage.mark = document.cookie = 'mark=1'; history.pushState(0, '', '/a?b#c'); this.remove()">
         Mark</button><output id="out"></output>
       <script>out.value = [location.href.slice(location.origin.length), localStorage.length, document.cookie || "none"].join(" ")</script>`,
    );
    const found = await details(url, [
      { do: "click", text: "Mark" },
      { do: "visitor", count: 2 },
      { do: "see", text: "/ 0 none" },
      { do: "follow", count: 1 },
      { do: "see", text: "/a?b#c 0 none" },
      { do: "visitor", count: 1 },
      { do: "not_see", role: "button" },
      { do: "reload" },
      { do: "see", text: "/a?b#c 1 mark=1" },
    ]);
    assert.deepEqual(found, [""]);
  });

  void test("a restart brings every visitor back to their page, unless the app stays down", async (t) => {
    let starts = 1;
    const url = await serve(t, ({ url, headers }, response) => {
      if (url === "/join") response.setHeader("set-cookie", "member=yes");
      response
        .setHeader("content-type", "text/html")
        .end(`<p>Start ${starts} at ${url} for ${headers.cookie ?? "all"}`);
    });
    const restart = () => ({ passed: ++starts === 2, detail: "The table\u2028exists" });
    const steps: Step[] = [
      { do: "goto", value: "/join" },
      { do: "visitor", count: 2 },
      { do: "restart" },
      { do: "see", text: "Start 2 at / for all" },
      { do: "visitor", count: 1 },
      { do: "see", text: "Start 2 at /join for member=yes" },
    ];
    const { checks } = await drive({ url, checks: [{ steps }, { steps: [{ do: "restart" }] }] }, restart);
    assert.deepEqual(checks, [
      { passed: true, detail: "" },
      { passed: false, detail: "Step 1 (restart) failed: the app did not come back: The table exists." },
    ]);
  });

  void test("an absence waits for the server's answer, but not for a long poll's", async (t) => {
    const script = `fetch("/poll"); fetch("/data").then(() => document.body.append("Secret"))`;
    const url = await serve(t, ({ url }, response) => {
      if (url === "/data") setTimeout(() => response.end(), 1500);
      else if (url !== "/poll")
        response.setHeader("content-type", "text/html").end(`<p>Notes<script>${script}</script>`);
    });
    const steps: Step[] = [{ do: "not_see", text: "Secret" }];
    const { checks } = await drive({ url, patienceMs: 40_000, checks: [{ steps }] });
    assert.match(checks[0]?.detail ?? "", /^Step 1.*"Secret" is visible/);
  });

  void test("no other origin is reached", async (t) => {
    let reached = 0;
    const other = await serve(t, (_, response) => response.end(String(++reached)));
    const urls = JSON.stringify([other, other.replace("app.localhost", "127.0.0.1")]);
    const script = `Promise.allSettled(${urls}.map((url) => fetch(url))).then(() => document.body.append("Tried"))`;
    const url = await servePage(t, `<a href="${other}">Away</a><script>${script}</script>`);
    const found = await details(url, [{ do: "see", text: "Tried" }, { do: "click", role: "link" }, { do: "fits" }]);
    assert.match(found.join(), /^Step 3.*left the app/);
    assert.equal(reached, 0);
  });

  void test("it audits, and photographs no more than 2000 px", async (t) => {
    using folder = mkdtempDisposableSync(path.join(tmpdir(), "driver-"));
    const url = await servePage(t, `<main style="height: 5000px"><button></button></main>`);
    const { checks, screenshots } = await drive({ url, folder: folder.path, pages: ["/"], checks: [{ axe: true }] });
    assert.match(checks[0]?.detail ?? "", /button-name/);
    const sizes = screenshots.map(({ file }) => {
      const png = readFileSync(path.join(folder.path, file));
      return `${file} ${png.readUInt32BE(16)}x${png.readUInt32BE(20)}`;
    });
    assert.deepEqual(sizes, ["1-phone.png 375x2000", "1-desktop.png 1280x2000"]);
  });
});
