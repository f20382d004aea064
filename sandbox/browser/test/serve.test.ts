// Serving an app, and finding its source from what was served.

import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { FALLBACK_HEADER } from "../src/serve/files.ts";
import { serve } from "../src/serve/mod.ts";
import { Sources } from "../src/sources.ts";
import { enterProject, type Files, withScript } from "./projects.ts";

void test("files are found as on a published site", async (t) => {
  enterProject({ "dist/index.html": "front", "dist/a b.html": "a", "dist/docs/index.html": "docs", "beside.txt": "" });
  const app = await serve({ kind: "files", folder: "dist" });
  t.after(() => app.stop());
  const ask = async (path: string, init?: RequestInit) => {
    const response = await fetch(app.url + path, init);
    const fallback = response.headers.has(FALLBACK_HEADER) ? " instead" : "";
    return response.ok ? (await response.text()) + fallback : response.status;
  };
  assert.equal(await ask("/?a=b.c"), "front");
  assert.equal(await ask("/a%20b"), "a");
  assert.equal(await ask("/docs/"), "docs");
  assert.equal(await ask("/a/route"), "front instead");
  assert.equal(await ask("/a.png"), 404);
  assert.equal(await ask("/a.png", { headers: { accept: "text/html" } }), "front instead");
  assert.equal(await ask("/..%2fbeside.txt"), 404);
  assert.equal(await ask("/", { method: "POST" }), 405);
});

void test("a server that ignores PORT is found", async (t) => {
  enterProject(withScript('(await import("node:http")).createServer((_, r) => r.end("here")).listen(0, "127.0.0.1")'));
  const app = await serve({ kind: "script" });
  t.after(() => app.stop());
  assert.equal(await (await fetch(app.url)).text(), "here");
});

/** A project whose server is dist/server.js, in a checkout that has a package and another file. */
function withRelease(files: unknown, code: string): Files {
  return {
    "package.json": JSON.stringify({ type: "module", scripts: { start: "node dist/server.js" }, siesta: { files } }),
    "dist/server.js": code,
    "node_modules/left-out/index.js": "",
    "notes.txt": "",
  };
}

void test("a project that names its files is run from those alone, with the checkout's data", async (t) => {
  const code = `import fs from "node:fs";
    import { createServer } from "node:http";
    fs.writeFileSync(process.env.DATA_DIR + "/place", process.cwd());
    const seen = [fs.readdirSync("."), fs.statSync("dist").mode & 0o222];
    createServer((_, response) => response.end(seen.join(" "))).listen(process.env.PORT, process.env.HOST);`;
  enterProject(withRelease(["dist"], code));
  const app = await serve({ kind: "script" });
  t.after(() => app.stop());
  assert.equal(await (await fetch(app.url)).text(), "dist,package.json 0");
  await app.stop();
  assert.equal(existsSync(readFileSync("data/place", "utf8")), false);
});

void test("a release that needs more than its files, or names them wrongly, does not start", async () => {
  const cases: [unknown, RegExp][] = [
    [["dist"], /only package\.json and its `siesta\.files` \(dist\)[^]*'left-out' imported from dist\/server\.js/],
    [["dist", "build"], /did not leave: build/],
    [["dist/*"], /plain paths/],
    [["../dist"], /plain paths/],
    ["dist", /plain paths/],
  ];
  for (const [files, message] of cases) {
    enterProject(withRelease(files, 'import "left-out";'));
    await assert.rejects(serve({ kind: "script" }), message);
  }
});

void test("a stack is followed through a map, or else gives the served place", async (t) => {
  const map = { version: 3, sources: ["../../src/a.ts"], sourcesContent: ["one\ntwo()"], names: [], mappings: "AACA" };
  enterProject({ "assets/a.js": "t()", "assets/a.js.map": JSON.stringify(map), "b.js": "plain()" });
  const app = await serve({ kind: "files", folder: "." });
  t.after(() => app.stop());
  const stack = `Error: no\n    at t (${app.url}/assets/a.js:1:1)\n    at ${app.url}/b.js:1:1`;
  assert.equal(
    await new Sources(app.url).describe(stack),
    "  at src/a.ts:2:1\n    2 | two()\n  at b.js:1:1\n    1 | plain()",
  );
});
