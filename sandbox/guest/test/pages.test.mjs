import assert from "node:assert/strict";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { injecting } from "../assets/html-injection.mjs";
import { launch } from "./launcher.mjs";
import { assertHidden, SECRET } from "./projects.mjs";

const AS_PAGE = { accept: "text/html" };

test("the script follows the prologue, however the page is cut into chunks", async () => {
  for (const expected of [
    '<!-- <head> --><!DOCTYPE html>\n<html lang="a>b">\n<head>|<title>é</title>',
    "<!doctype html>|<header>No head</header>",
    "|Only words",
    "<html>|",
  ]) {
    const bytes = Buffer.from(expected.replace("|", ""));
    for (const chunks of [[bytes], [...bytes].map((byte) => Buffer.of(byte))])
      assert.equal(await text(injecting("|")(Readable.from(chunks))), expected);
  }
});

test("plain pages are served as they are, but for what is private", async (t) => {
  const files = {
    ".gitignore": "kept/",
    "docs/index.html": `<!doctype html><link rel=stylesheet href=odd.css>
      <!-- <p>Not this</p> -->
      <p>One<p
        title="a>b">Two
      <script src="my app.js"></script>
      <script>null.early</script>`,
    "docs/my app.js": `fetch("data.json").then((answer) => answer.json()).then((words) => {
      document.body.append(words);
      throw new Error("rejected");
    });`,
    "docs/data.json": '"Fetched"',
    "docs/odd.css": "@import 'gone.css'; p { *zoom: 1",
    "docs/about us/index.html": "About",
    "docs/prices.html": "Prices",
    ...Object.fromEntries(
      ["docs/.env", "docs/kept/a.txt", "docs/server.js", "notes.txt"].map((name) => [name, SECRET]),
    ),
  };
  const preview = await launch(t, { files, links: { "docs/linked.txt": ".env" } });
  await assertHidden(preview, "/.env", "/%2eenv", "/kept/a.txt", "/server.js", "/../notes.txt", "/linked.txt", "/%00");
  assert.equal((await preview.get("/odd.css")).text, files["docs/odd.css"]);
  assert.equal((await preview.get("/about%20us?a")).headers.location, "./about%20us/?a");
  assert.equal((await preview.get("/about%20us/")).text, "About");
  assert.equal((await preview.get("/prices")).text, "Prices");
  assert.equal((await preview.get("/prices.html", { range: "bytes=1-3" })).text, "ric");
  assert.equal((await preview.get("/gone.css")).status, 404);

  await preview.open();
  await preview.shows("Fetched");
  assert.equal(await preview.frame().evaluate("document.compatMode"), "CSS1Compat");
  assert.equal(await preview.reports(/early/), "docs/index.html:6");
  assert.equal(await preview.reports(/rejected/), "docs/my app.js:3");
  assert.equal(await preview.pick("p[title]"), "docs/index.html:3");
  preview.edit("docs/index.html", /<script.*/s, "Changed");
  await preview.shows("Changed");
  await preview.isMended();
});

test("Express's pages keep their policy, compression and streaming, and report a failure", async (t) => {
  const files = {
    "public/index.html": `<!doctype html>\n<h1>Home</h1>\n<script nonce="own">\nnull.early</script>`,
    "server.js": `import express from "express";
import { gzipSync } from "node:zlib";
const app = express();
app.get("/broken", (_, response) => response.send(missing.words));
app.get("/zipped", (_, response) => response.type("html").set("content-encoding", "gzip").send(gzipSync("<p>Zipped")));
app.get("/stream", (_, response) => void response.type("html").write("<!doctype html><p>Begun"));
app.get("/host", (request, response) => response.json([request.headers.host, request.headers.origin]));
app.use((_, response, next) => {
  response.set("content-security-policy", "default-src 'none'; script-src 'nonce-own' 'strict-dynamic'");
  next();
});
app.use(express.static("public")).listen(process.env.PORT, "127.0.0.1");`,
  };
  const preview = await launch(t, { packages: "newest", dev: "node server.js", files });
  const origin = `http://${preview.host}`;
  assert.deepEqual(JSON.parse((await preview.get("/host", { origin })).text), [preview.host, origin]);
  assert.match((await preview.get("/zipped", AS_PAGE)).text, /^<script .*<p>Zipped$/);
  assert.equal((await preview.get("/")).text, files["public/index.html"]);

  await preview.open();
  assert.equal(await preview.reports(/early/), "public/index.html:4");
  assert.equal(await preview.pick("h1"), "public/index.html:2");
  await preview.frame().goto(`${origin}/stream`, { waitUntil: "commit" });
  await preview.shows("Begun");

  await preview.open("/broken");
  assert.equal(await preview.reports(/missing is not defined/), "server.js:4");
  preview.edit("server.js", "missing.words", '"Mended"');
  await preview.shows("Mended");
  await preview.isMended();
});

test("a server that takes only local hosts is told one", async (t) => {
  const files = {
    "server.js": `import http from "node:http";
      http.createServer(({ headers }, response) => {
        response.writeHead(headers.host.startsWith("localhost") ? 200 : 403).end(headers.origin);
      }).listen(process.env.PORT, "127.0.0.1");`,
  };
  const preview = await launch(t, { dev: "node server.js", files });
  assert.match((await preview.get("/", { origin: `http://${preview.host}` })).text, /^http:\/\/localhost:/);
  assert.equal((await preview.get("/", { origin: "http://other.test" })).text, "http://other.test");
});

test("a site that is set up for a subfolder opens there", async (t) => {
  const files = {
    "astro.config.mjs": `export default {\n  // base: "/old",\n  base: "/my-repo",\n};`,
    "server.js": `import http from "node:http";
      http.createServer(({ url }, response) => {
        response.writeHead(url === "/my-repo/" ? 200 : 404, { "content-type": "text/html" }).end(url);
      }).listen(process.env.PORT, "127.0.0.1");`,
  };
  const preview = await launch(t, { dev: "node server.js", files });
  await preview.open();
  await preview.shows("/my-repo/");
});

test("a server in a process group of its own, as under Turborepo, is shown and does not outlive the launcher", async (t) => {
  const files = {
    "server.js": `import http from "node:http";
      http.createServer((_, response) => response.end(String(process.pid))).listen(process.env.PORT, "127.0.0.1");`,
  };
  const preview = await launch(t, { dev: "setsid --wait node server.js", files });
  const first = (await preview.get("/")).text;
  preview.write("bun.lock", "");
  await preview.until("a new server", async () => (await preview.get("/")).text !== first);
});
