import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { AuthenticationError, FileNotFoundError, InvalidArgumentError, Sandbox, TimeoutError } from "e2b";
import { isAlive, startStandIn, until } from "./stand-in.ts";

const { root, options, create } = await startStandIn();
const sandbox = await create({ network: { allowPublicTraffic: false }, envs: { A: "sandbox", B: "sandbox" } });
const { commands, files } = sandbox;
const home = path.join(root, sandbox.sandboxId);

void test("a command has the template's programs and a clean environment", async () => {
  const result = await commands.run('greet; echo "$A $B $HOME $PWD [$HOST_ONLY]"', {
    user: "root",
    envs: { B: "own" },
  });
  assert.equal(result.stdout, `hello\nsandbox own ${home} ${home} []\n`);
  assert.equal(result.exitCode, 0);
});

void test("a failure has its exit code and output", async () => {
  const expected = { name: "CommandExitError", exitCode: 3, stdout: "out\n", stderr: "err\n" };
  await assert.rejects(commands.run("echo out; echo err >&2; exit 3"), expected);
  await assert.rejects(commands.run("true", { cwd: "nowhere" }), InvalidArgumentError);
});

void test("a background command can be killed", async () => {
  const command = await commands.run("sleep 60; true", { background: true });
  assert.equal(await (await create()).commands.kill(command.pid), false);
  assert.equal(await command.kill(), true);
  await assert.rejects(command.wait(), { exitCode: -1, message: /signal: killed/ });
  assert.equal(await command.kill(), false);
});

void test("a command outlives its stream, however much it writes", async () => {
  const script = "until [ -e go ]; do sleep 0.01; done; head -c 1000000 /dev/zero && touch went";
  await (await commands.run(script, { background: true, timeoutMs: 0 })).disconnect();
  await files.write("go", "");
  await until(() => existsSync(path.join(home, "went")));
});

void test("a command dies at its stream's deadline", async () => {
  const command = await commands.run("sleep 60", { background: true, timeoutMs: 500 });
  await assert.rejects(command.wait(), TimeoutError);
  await until(() => !isAlive(command.pid));
});

void test("files go in and out in every encoding", async () => {
  const bytes = Uint8Array.from({ length: 256 }, (_, index) => index);
  for (const [index, encoding] of [{}, { useOctetStream: true }, { gzip: true }].entries()) {
    const written = await files.write(`deep/er/${index}`, bytes.buffer, encoding);
    assert.equal(written.path, `${home}/deep/er/${index}`);
    assert.deepEqual(await files.read(written.path, { format: "bytes" }), bytes);
  }
  await files.write([
    { path: "a/one", data: "1" },
    { path: "b/two", data: "2" },
  ]);
  assert.equal((await commands.run("cat a/one b/two")).stdout, "12");
  await assert.rejects(files.read("absent"), FileNotFoundError);
  await assert.rejects(files.write("../outside", ""), InvalidArgumentError);
});

void test("envd wants its access token", async () => {
  const stranger = new Sandbox({
    ...options,
    sandboxId: sandbox.sandboxId,
    envdVersion: "0.5.7",
    envdAccessToken: "no",
  });
  assert.equal(await stranger.isRunning(), true);
  await assert.rejects(stranger.commands.run("true"), AuthenticationError);
  await assert.rejects(stranger.files.read("go"), AuthenticationError);
});
