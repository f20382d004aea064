import assert from "node:assert/strict";
import { test } from "node:test";
import { launch, nextPort } from "./launcher.mjs";
import { assertComponentWorks, assertHidden, reactProject } from "./projects.mjs";

/** As Replit writes it, with a logger that ends the process. */
const replitServer = (socket) => `import express from "express";
import { readFileSync } from "node:fs";
import http from "node:http";
import { createLogger, createServer } from "vite";
import config from "../vite.config.js";
const app = express().use(express.json());
const server = http.createServer(app);
const vite = await createServer({
  ...config,
  configFile: false,
  customLogger: { ...createLogger(), error: () => process.exit(1) },
  server: { middlewareMode: true, ${socket} },
  appType: "custom",
});
app.use(vite.middlewares);
app.use(async (request, response) => {
  const html = readFileSync("client/index.html", "utf8").replace("main.jsx", "main.jsx?v=" + Date.now());
  response.send(await vite.transformIndexHtml(request.originalUrl, html));
});
server.listen({ port: 5000 + Number(process.env.PORT), host: "127.0.0.1" });`;

for (const packages of ["newest", "oldest"]) {
  test(`plain Vite, ${packages}`, async (t) => {
    const preview = await launch(t, { packages, dev: "vite --host --open", files: reactProject() });
    await assertComponentWorks(preview, "src/App.jsx");
    assert.equal(await preview.pick("footer"), "index.html:3");
    await assertHidden(preview, "/server/keys.js");
  });

  test(`Vite as Express's middleware, ${packages}`, async (t) => {
    const config = `root: process.cwd() + "/client", resolve: { alias: { "@shared": process.cwd() + "/shared" } }`;
    const files = {
      ...reactProject({ root: "client/", config }),
      // With no server named, Vite would open a port of its own for the socket.
      "server/index.ts": replitServer(packages === "oldest" ? "hmr: { server }" : ""),
      "shared/schema.js": "export default 1;",
    };
    files["client/src/main.jsx"] += `import "@shared/schema.js";`;
    const preview = await launch(t, { packages, dev: "NODE_ENV=development tsx server/index.ts", files });
    await assertComponentWorks(preview, "client/src/App.jsx");
    assert.equal(preview.starts(), 1);
  });
}

test("a workspace's Vite beside its API, on the preview's port, with a stripped environment", async (t) => {
  const [port, apiPort] = [nextPort(), nextPort()];
  const server = `port: ${port}, strictPort: true, hmr: { clientPort: 443 }, proxy: { "/api": "http://127.0.0.1:${apiPort}" }`;
  const { "vite.config.js": config, ...app } = reactProject({
    root: "apps/web/",
    plugin: "@vitejs/plugin-react-swc",
    config: `server: { ${server} }`,
  });
  const files = {
    ...app,
    "apps/web/vite.config.js": config,
    "packages/words/package.json": `{ "name": "words", "type": "module", "main": "index.js" }`,
    "packages/words/index.js": "export default 1;",
    "api.js": `import express from "express";
      express().use((_, response) => response.send("The API")).listen(process.env.PORT ?? ${apiPort}, "127.0.0.1");`,
  };
  files["apps/web/src/main.jsx"] += `import "words";`;
  const manifest = { workspaces: ["*/*"], devEngines: { packageManager: { name: "pnpm" } } };
  const links = { "node_modules/words": "../packages/words" };
  const dev = `concurrently "node api.js" "cd apps/web && env -i PATH=$PATH vite"`;
  const preview = await launch(t, { packages: "newest", dev, files, port, links, manifest });
  await assertComponentWorks(preview, "apps/web/src/App.jsx");
  assert.equal((await preview.get("/api")).text, "The API");
  await assertHidden(preview, `/@fs${preview.project}/server/keys.js`);
});

test("Vue, where a page that broke while loading comes back, as it does after pnpm installs", async (t) => {
  const files = {
    "vite.config.js": `import vue from "@vitejs/plugin-vue"; export default { plugins: [vue()] };`,
    "index.html": `<div id="app"></div><script type="module" src="/main.js"></script>`,
    "main.js": `import { createApp } from "vue"; import App from "./App.vue"; createApp(App).mount("#app");`,
    "App.vue": `<script>\nthrow new Error("early");\nexport default {};</script><template><h1>Words</h1></template>`,
  };
  const preview = await launch(t, { packages: "newest", dev: "vite", files });
  await preview.open();
  assert.equal(await preview.reports(/early/), "App.vue:2");
  preview.edit("App.vue", /throw .*/, "");
  await preview.shows("Words");
  assert.equal(await preview.pick("h1"), "App.vue");
  const loads = await preview.loads();
  preview.write("node_modules/.modules.yaml", "");
  await preview.until("a reload", async () => (await preview.loads()) > loads);
});

test("an install that is noticed at once restarts Vite only once", async (t) => {
  // The plugin does both in one instant, which the launcher's polling does only by chance.
  const config = `import { writeFileSync } from "node:fs";
    const install = (server) => void server.middlewares.use("/install", () => {
      writeFileSync("node_modules/.modules.yaml", "");
      server.restart();
    });
    export default { plugins: [{ name: "install", configureServer: install }] };`;
  const files = { "vite.config.js": config, "index.html": "Words" };
  const preview = await launch(t, { packages: "newest", dev: "vite", files });
  await assert.rejects(preview.get("/install"));
  await preview.until("the page", () => preview.get("/"));
  await preview.until("the restart", () => preview.log().includes("server restarted"));
  assert.equal(preview.log().match(/server restarted/g).length, 1);
});
