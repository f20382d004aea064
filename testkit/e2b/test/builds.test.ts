import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { hash } from "node:crypto";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { Template } from "e2b";
import { startStandIn, until } from "./stand-in.ts";

const { folder, root, options, create, call } = await startStandIn();
const tool = path.join(folder, "tool");
writeFileSync(tool, "#!/bin/sh\n");

async function order(): Promise<{ templateId: string; buildId: string }> {
  const reply = await call("POST", "/v3/templates", { name: "raw" });
  const { templateID, buildID } = (await reply.json()) as { templateID: string; buildID: string };
  return { templateId: templateID, buildId: buildID };
}

async function link(filesHash: string) {
  const reply = await call("GET", `/templates/${(await order()).templateId}/files/${filesHash}`);
  return (await reply.json()) as { url: string; headers: Record<string, string> };
}

/** Why a build of one step, which the SDK would not send, fails. */
async function failure(step: object): Promise<string> {
  const build = await order();
  await call("POST", `/v2/templates/${build.templateId}/builds/${build.buildId}`, { fromImage: "x", steps: [step] });
  await until(async () => (await Template.getBuildStatus(build, options)).status !== "building");
  return (await Template.getBuildStatus(build, options)).reason?.message ?? "";
}

void test("a build is recorded and unpacked, uploads once, and can be started", async () => {
  const template = Template({ fileContextPath: folder })
    .fromImage("debian:stable")
    .runCmd("apt-get update", { user: "root" })
    .copy("tool", "/usr/bin/tool", { user: "root", mode: 0o755 });
  const logs: string[] = [];
  const build = () =>
    Template.build(template, "built", {
      ...options,
      cpuCount: 4,
      memoryMB: 2048,
      onBuildLogs: (entry) => logs.push(entry.message),
    });
  assert.equal(await Template.exists("built", options), false);
  await build();

  const filesHash = hash("sha256", `COPY tool /usr/bin/tooltool${statSync(tool).mode}10#!/bin/sh\n`);
  assert.deepEqual(JSON.parse(readFileSync(path.join(root, "builds/built.json"), "utf8")), {
    name: "built",
    cpuCount: 4,
    memoryMB: 2048,
    fromImage: "debian:stable",
    force: false,
    steps: [
      { type: "RUN", args: ["apt-get update", "root"], force: false },
      { type: "COPY", args: ["tool", "/usr/bin/tool", "root", "0755"], force: false, filesHash },
    ],
  });
  assert.equal(readFileSync(path.join(root, "builds/built/tool"), "utf8"), "#!/bin/sh\n");
  assert.ok(logs.includes("RUN apt-get update root"));
  assert.equal(await Template.exists("built", options), true);
  assert.equal((await (await create({ template: "built" })).getInfo()).cpuCount, 4);

  await build();
  assert.equal(logs.filter((line) => line === "Uploaded 'tool'").length, 1);
});

void test("a missing image fails the build, with a reason", async () => {
  const expected = { name: "BuildError", message: "image 'missing' not found" };
  await assert.rejects(Template.build(Template().fromImage("missing"), "broken", options), expected);
  await assert.rejects(create({ template: "broken" }), /404: .* has no ready build/);
});

void test("impossible machines and names are refused", async () => {
  for (const size of [{ cpuCount: 3 }, { memoryMB: 1001 }, { memoryMB: 64 }]) {
    await assert.rejects(Template.build(Template().fromImage("x"), "odd", { ...options, ...size }), /400/);
  }
  await assert.rejects(Template.build(Template().fromImage("x"), "no spaces", options), /400/);
});

void test("bad steps and bad uploads fail", async () => {
  const filesHash = "a".repeat(64);
  const copy = { type: "COPY", args: ["other", "/other"], filesHash };
  assert.match(await failure({ type: "EXPOSE", args: ["80"] }), /not implemented/);
  assert.match(await failure({ ...copy, filesHash: undefined }), /requires files hash/);
  assert.match(await failure(copy), /object does not exist/);

  const { url, headers } = await link(filesHash);
  const put = async (flags: string, sent = headers) => {
    const body = new Uint8Array(execFileSync("tar", [flags, "-", "-C", folder, "tool"]));
    return (await fetch(url, { method: "PUT", headers: sent, body })).status;
  };
  assert.equal(await put("-czf", {}), 400);
  assert.equal(await put("-cf"), 200);
  assert.match(await failure(copy), /not in gzip format/);
  assert.equal(await put("-czf"), 200);
  assert.match(await failure(copy), /source path does not exist: other/);
});
