import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { Project, ROOT } from "./project.ts";

const SETUP = path.join(ROOT, "bin/setup-flows");

function template(name: string): string {
  return readFileSync(path.join(ROOT, "../template", name), "utf8");
}

await test("a project gets the template's version, script and config", async (t) => {
  const project = new Project(t, { "package.json": "{}", "fake/npm": '#!/bin/sh\necho "$*" >> calls\n' });
  const { code } = await project.run(SETUP, [], { PATH: `${project.path("fake")}:${process.env.PATH}` });

  const { scripts, devDependencies } = JSON.parse(template("package.json")) as Record<string, Record<string, string>>;
  const [install, setScript] = readFileSync(project.path("calls"), "utf8").split("\n");
  assert.equal(code, 0);
  assert.equal(install?.split(" ").at(-1), `@playwright/test@${devDependencies?.["@playwright/test"]}`);
  assert.equal(setScript, `pkg set scripts.e2e=${scripts?.e2e}`);
  assert.equal(readFileSync(project.path("playwright.config.ts"), "utf8"), template("playwright.config.ts"));
});

await test("what a project has already is kept", async (t) => {
  const manifest = JSON.stringify({ scripts: { e2e: "own" }, devDependencies: { "@playwright/test": "1.50.0" } });
  const project = new Project(t, { "package.json": manifest, "playwright.config.js": "" });
  const { stdout } = await project.run(SETUP, []);
  assert.equal(stdout.match(/^Kept/gm)?.length, 3);
  assert.equal(readFileSync(project.path("package.json"), "utf8"), manifest);
});
