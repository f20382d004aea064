// What `add-server` does to a project. The whole-stack tests run the checks on the result.

import assert from "node:assert/strict";
import { cpSync, existsSync, readFileSync, rmSync } from "node:fs";
import path from "node:path";
import { test, type TestContext } from "node:test";
import { type Manifest, readManifest } from "../src/npm.ts";
import { Project, ROOT } from "./project.ts";

const TEMPLATE = path.join(ROOT, "../template");

/** A new project, with an npm that only notes its arguments. */
function newProject(t: TestContext) {
  const project = new Project(t, { "fake/npm": '#!/bin/sh\necho "$*" >> calls\n' });
  cpSync(TEMPLATE, project.folder, { recursive: true });
  return {
    project,
    read: (name: string) => readFileSync(project.path(name), "utf8"),
    addServer: () =>
      project.run(path.join(ROOT, "bin/add-server"), [], { PATH: `${project.path("fake")}:${process.env.PATH}` }),
  };
}

await test("a new project needs no install, and a second run changes nothing", async (t) => {
  const { project, read, addServer } = newProject(t);
  const { code, stdout } = await addServer();
  assert.equal(code, 0);
  assert.match(stdout, /^Added the server\.\n\n# The server/);
  assert.equal(existsSync(project.path("calls")), false);

  const before = readManifest(path.join(TEMPLATE, "package.json"));
  const after = readManifest(project.path("package.json"));
  assert.deepEqual(after, { ...before, scripts: after.scripts, siesta: { files: ["dist"] } });
  assert.ok(read("Dockerfile").includes(JSON.stringify(after.scripts?.start?.split(" ")).replaceAll(",", ", ")));
  assert.match(read("vite.config.ts"), /vite-plugin\.ts";\n\nexport default[^]*plugins: \[server\(\), react/);
  assert.match(read("tsconfig.json"), /"include": \["src", "e2e", "server"\]/);
  assert.match(read("src/App.tsx"), /AppShell/);

  project.write("server/routes.ts", "mine");
  assert.match((await addServer()).stdout, /nothing was changed\.\n\n# The server/);
  assert.equal(read("server/routes.ts"), "mine");
});

await test("a project of the first template gets what it lacks, and keeps its own work", async (t) => {
  const { project, read, addServer } = newProject(t);
  const manifest: Manifest = { scripts: { build: "vite build" }, dependencies: { zod: "3.0.0" } };
  project.write("package.json", JSON.stringify(manifest));
  project.write("src/App.tsx", "mine");
  project.write("src/components/ui/Table.tsx", "mine");
  project.write("src/components/ui/index.ts", 'export { Badge } from "./Badge";');
  project.write("vitest.config.ts", "export default {};");
  rmSync(project.path("src/components/ui/Nav.tsx"));

  const { stdout } = await addServer();
  assert.match(read("calls"), /^install --save-prod .* hono@\d.*\ninstall --save-dev .* drizzle-kit@\d/);
  assert.doesNotMatch(read("calls"), /undefined| zod@/);
  assert.match(read("src/components/ui/index.ts"), /Badge";\n[^]*export \{ Nav \}/);
  assert.ok(existsSync(project.path("src/components/ui/Nav.tsx")));
  assert.deepEqual([read("src/App.tsx"), read("src/components/ui/Table.tsx")], ["mine", "mine"]);
  assert.match(
    stdout,
    /Kept zod 3[^]*TO DO: in vitest\.config\.ts[^]*Kept your .*Table\.tsx[^]*TO DO: your src\/App\.tsx/,
  );
});

await test("a file or a server that is in the way stops it before any change", async (t) => {
  const { project, read, addServer } = newProject(t);
  project.write("src/lib/api.ts", "mine");
  assert.match((await addServer()).stdout, /^Nothing was changed.*src\/lib\/api\.ts/);
  assert.equal(read("package.json"), readFileSync(path.join(TEMPLATE, "package.json"), "utf8"));

  project.write("package.json", '{"scripts": {"start": "node server.js"}}');
  const { code, stdout } = await addServer();
  assert.equal(code, 1);
  assert.match(stdout, /`start` script of its own/);
  assert.equal(existsSync(project.path("server")), false);
});
