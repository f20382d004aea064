import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { existsSync, statSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { AuthenticationError, Sandbox, SandboxNotFoundError, SandboxNotRunningError } from "e2b";
import { isAlive, startStandIn, until } from "./stand-in.ts";

const { root, options, create, call } = await startStandIn();

/** Leaves a process with a session of its own, no environment, no parent and no sign of the sandbox's folder. */
async function startDaemon(sandbox: Sandbox): Promise<number> {
  const { stdout } = await sandbox.commands.run("cd /; env -i setsid -f sh -c 'echo $$; exec sleep 60 >&- 2>&-'");
  assert.ok(isAlive(Number(stdout)));
  return Number(stdout);
}

void test("connecting gives back a private sandbox's tokens, and only ever extends its life", async () => {
  const made = await create({ network: { allowPublicTraffic: false }, timeoutMs: 600_000 });
  assert.ok(made.trafficAccessToken);
  assert.equal(statSync(path.join(root, made.sandboxId)).mode & 0o777, 0o755);
  const { endAt } = await made.getInfo();

  const again = await Sandbox.connect(made.sandboxId, { ...options, timeoutMs: 1000 });
  assert.equal(again.trafficAccessToken, made.trafficAccessToken);
  assert.equal((await again.commands.run("echo $E2B_SANDBOX_ID")).stdout, `${made.sandboxId}\n`);
  assert.deepEqual((await made.getInfo()).endAt, endAt);
  await made.connect({ timeoutMs: 900_000 });
  assert.ok((await made.getInfo()).endAt > endAt);
});

void test("an idempotency key replays its request and refuses another", async () => {
  const first = await create({ idempotencyKey: "once" });
  assert.equal((await create({ idempotencyKey: "once" })).sandboxId, first.sandboxId);
  await assert.rejects(create({ idempotencyKey: "once", metadata: { a: "b" } }), { statusCode: 409 });
});

void test("lists by metadata across pages, even while the listed are killed", async () => {
  const metadata = { owner: "a&b=c 100%+", kind: "listed" };
  const made = await Promise.all(Array.from({ length: 5 }, () => create({ metadata })));
  await create({ metadata: { ...metadata, kind: "other" } });
  assert.deepEqual(await Sandbox.list({ ...options, query: { metadata, state: ["paused"] } }).nextItems(), []);

  const list = Sandbox.list({ ...options, query: { metadata, state: ["running", "paused"] } });
  const pages: string[][] = [];
  while (list.hasNext) {
    const ids = (await list.nextItems()).map((item) => item.sandboxId);
    for (const id of ids) await Sandbox.kill(id, options);
    pages.push(ids);
  }
  assert.deepEqual(
    pages.map((ids) => ids.length),
    [2, 2, 1],
  );
  assert.deepEqual(new Set(pages.flat()), new Set(made.map((sandbox) => sandbox.sandboxId)));
});

void test("a timeout replaces the deadline, within the plan's hour, and the sandbox then expires", async () => {
  const sandbox = await create();
  const daemon = await startDaemon(sandbox);
  await sandbox.setTimeout(7_200_000);
  const { startedAt, endAt } = await sandbox.getInfo();
  assert.equal(endAt.getTime() - startedAt.getTime(), 3_600_000);

  await sandbox.setTimeout(1000);
  await until(async () => !(await sandbox.isRunning()));
  assert.ok(!isAlive(daemon));
  assert.ok(!existsSync(path.join(root, sandbox.sandboxId)));
});

void test("killing ends a sandbox's processes and nobody else's", async (t) => {
  const [sandbox, neighbour] = await Promise.all([create(), create()]);
  const folder = path.join(root, sandbox.sandboxId);
  const [daemon, neighbours] = await Promise.all([startDaemon(sandbox), startDaemon(neighbour)]);
  const onlooker = spawn("sleep", ["60"], { cwd: folder, argv0: folder });
  t.after(() => onlooker.kill());
  await sandbox.commands.run("mkdir -p locked/in && chmod 0 locked");
  const command = await sandbox.commands.run("sleep 60", { background: true });

  assert.equal(await sandbox.kill(), true);
  assert.deepEqual([daemon, command.pid, neighbours, onlooker.pid ?? 0].map(isAlive), [false, false, true, true]);
  assert.ok(!existsSync(folder));
  await assert.rejects(command.wait(), SandboxNotRunningError);
});

void test("the SDK raises its own errors for a wrong key and a missing sandbox", async () => {
  await assert.rejects(Sandbox.create({ ...options, apiKey: "e2b_4567" }), AuthenticationError);
  const gone = await create();
  await gone.kill();
  assert.equal(await gone.kill(), false);
  await assert.rejects(Sandbox.connect(gone.sandboxId, options), SandboxNotFoundError);
  await assert.rejects(gone.setTimeout(1000), SandboxNotFoundError);
  await assert.rejects(gone.commands.run("true"), SandboxNotRunningError);
});

void test("refuses bad requests", async () => {
  await assert.rejects(create({ template: "unknown" }), { message: "404: template 'unknown' not found" });
  await assert.rejects(create({ template: "../templates" }), { statusCode: 400 });
  await assert.rejects(create({ timeoutMs: 3_601_000 }), /greater than 1 hours/);
  const base = { templateID: "base" };
  for (const body of [{}, { ...base, timeout: 1.5 }, { ...base, metadata: { a: 1 } }, { ...base, network: [] }]) {
    assert.equal((await call("POST", "/v2/sandboxes", body)).status, 400, JSON.stringify(body));
  }
  assert.equal((await call("POST", "/v2/sandboxes", base, { "idempotency-key": "Upper" })).status, 400);
  for (const query of ["limit=101", "state=gone", "metadata=a", "nextToken=x"]) {
    assert.equal((await call("GET", `/v2/sandboxes?${query}`)).status, 400, query);
  }
});

for (const signal of ["SIGINT", "SIGTERM"] as const) {
  void test(`${signal} takes the sandboxes down too`, async () => {
    const own = await startStandIn();
    const sandbox = await own.create();
    const daemon = await startDaemon(sandbox);
    assert.deepEqual(await own.stop(signal), [0, null]);
    assert.ok(!isAlive(daemon));
    assert.ok(!existsSync(path.join(own.root, sandbox.sandboxId)));
  });
}
