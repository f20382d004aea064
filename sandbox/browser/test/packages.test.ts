// `install-packages` and the tools' commands, with the real tools and a registry of tiny packages.

import assert from "node:assert/strict";
import { existsSync, globSync, mkdirSync, mkdtempSync, readFileSync, rmSync, statSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { after, suite, test, type TestContext } from "node:test";
import { readManifest } from "../src/npm.ts";
import { localize } from "../src/packages/addresses.ts";
import { Project, ROOT } from "./project.ts";
import { Registry, tarballPath } from "./registry.ts";

const MIRROR = "https://mirror.invalid/artifactory/api/npm/all/";
const TINY = MIRROR + tarballPath("tiny", "1.0.0");
const SCOPED = MIRROR + tarballPath("@scope/tool", "1.0.0");
const SCRATCH = mkdtempSync(path.join(tmpdir(), "caches-"));
after(() => rmSync(SCRATCH, { recursive: true, force: true }));
mkdirSync(path.join(SCRATCH, "tools"));

class App extends Project {
  readonly cache = mkdtempSync(path.join(SCRATCH, "cache-"));
  readonly registry: Registry;

  constructor(t: TestContext, registry: Registry, files: Record<string, string>) {
    super(t, files);
    this.registry = registry;
    symlinkSync(path.join(SCRATCH, "tools"), path.join(this.cache, "tools"));
  }

  static async make(t: TestContext, manifest: object, files: Record<string, string> = {}): Promise<App> {
    return new App(t, await Registry.start(t), { "package.json": JSON.stringify(manifest), ...files });
  }

  get variables(): NodeJS.ProcessEnv {
    const PATH = [path.dirname(process.execPath), path.join(ROOT, "bin"), process.env.PATH].join(":");
    const caches = { PACKAGE_CACHE: this.cache, npm_config_cache: `${this.cache}/npm` };
    // `npm test` passes this folder's own .npmrc on, which turns install scripts off.
    return { PATH, CI: "true", NO_COLOR: "1", ...caches, npm_config_ignore_scripts: undefined };
  }

  /** Only the tool itself comes from the real registry. */
  async fetchTool(name: string): Promise<void> {
    const { code, stderr } = await this.run("sh", ["-c", `${name} --version`], this.variables);
    assert.equal(code, 0, stderr);
  }

  async expect(code: number, command: string, variables: NodeJS.ProcessEnv = {}): Promise<string> {
    const sandbox = { HOME: this.cache, npm_config_fetch_retries: "0", ...this.registry.variables };
    const ran = await this.run("sh", ["-c", command], { ...this.variables, ...sandbox, ...variables });
    assert.equal(ran.code, code, `${command}\n${ran.stdout}${ran.stderr}`);
    return ran.stdout;
  }

  async install(code: number, variables: NodeJS.ProcessEnv = {}): Promise<string> {
    const before = this.files();
    const output = await this.expect(code, "install-packages", variables);
    assert.deepEqual(this.files(), before);
    assert.equal(existsSync(this.path("node_modules/.siesta-installed")), code === 0 || code === 3);
    return output;
  }

  files(): string[][] {
    const names = globSync(["**/*", ".*", ".yarn/**"], { cwd: this.folder, exclude: ["**/node_modules"] });
    return names
      .filter((name) => statSync(this.path(name)).isFile())
      .sort()
      .map((name) => [name, this.read(name)]);
  }

  read(name: string): string {
    return readFileSync(this.path(name), "latin1");
  }

  edit(name: string, change: (text: string) => string): void {
    assert.notEqual(change(this.read(name)), this.read(name));
    this.write(name, change(this.read(name)));
  }

  versionOf(name: string): string | undefined {
    return readManifest(this.path(`node_modules/${name}/package.json`)).version;
  }

  removeModules(): void {
    for (const folder of [".", "lib"]) rmSync(this.path(`${folder}/node_modules`), { recursive: true, force: true });
  }

  emptyCache(): void {
    for (const name of globSync("*", { cwd: this.cache, exclude: ["tools"] })) {
      rmSync(path.join(this.cache, name), { recursive: true });
    }
  }
}

interface Manager {
  name: string;
  /** It makes the lock file, which afterwards has to choose the tool alone, unless this is `isPinned`. */
  version: string;
  isPinned?: true;
  lock: string;
  /** How the workspace is asked for. */
  link: string;
  files?: Record<string, string>;
  toMirror: (lock: string) => string;
}

const PNPM = {
  name: "pnpm",
  lock: "pnpm-lock.yaml",
  link: "workspace:*",
  files: { "pnpm-workspace.yaml": "packages:\n  - lib\n" },
  toMirror: (lock: string) =>
    lock
      .replace(/(tiny@1.0.0:\n.*integrity: [^}]+)/, `$1, tarball: ${TINY}`)
      .replace(/(tool@1.0.0'?:\n.*integrity: [^}]+)/, `$1, tarball: ${SCOPED}`),
};
const MANAGERS: Manager[] = [
  {
    name: "npm",
    version: "11",
    lock: "package-lock.json",
    link: "*",
    toMirror: (lock) =>
      lock
        .replace('"node_modules/tiny": {', `$& "resolved": "${TINY}",`)
        .replace('"node_modules/@scope/tool": {', `$& "resolved": "${SCOPED}",`),
  },
  { ...PNPM, version: "10" },
  { ...PNPM, version: "12", isPinned: true },
  {
    name: "yarn",
    version: "1",
    lock: "yarn.lock",
    link: "1.0.0",
    files: { ".yarnrc": `registry "${MIRROR}"\n` },
    toMirror: (lock) => lock.replace("https://registry.yarnpkg.com/", MIRROR),
  },
  {
    name: "yarn",
    version: "4.0 - 4.13",
    lock: "yarn.lock",
    link: "workspace:*",
    files: { ".yarnrc.yml": `npmRegistryServer: "${MIRROR}"\n` },
    toMirror: (lock) => lock.replace('resolution: "tiny@npm:1.0.0', `$&::__archiveUrl=${encodeURIComponent(TINY)}`),
  },
  {
    name: "bun",
    version: "1",
    lock: "bun.lock",
    link: "workspace:*",
    files: { "bunfig.toml": `[install]\nregistry = "${MIRROR}"\n` },
    toMirror: (lock) => lock.replace('"tiny@1.0.0", ""', `"tiny@1.0.0", "${TINY}"`),
  },
];

async function checkManager(t: TestContext, { name, version, isPinned, lock, link, files, toMirror }: Manager) {
  const manifest = {
    name: "app",
    private: true,
    workspaces: ["lib"],
    engines: { node: "8" },
    scripts: { start: `${name} run serve`, serve: "echo serving" },
    dependencies: { lib: link, tiny: "^1.0.0" },
    devDependencies: { "@scope/tool": "1.0.0" },
  };
  const app = await App.make(
    t,
    { ...manifest, packageManager: `${name}@${version}` },
    {
      "lib/package.json": '{"name": "lib", "version": "1.0.0"}',
      ".npmrc": `registry=${MIRROR}\nengine-strict=true\nomit-lockfile-registry-resolved=true\n`,
      ...files,
    },
  );
  await app.fetchTool(name);
  app.registry.withheld = ["1.1.0"];
  await app.expect(0, name === "npm" ? "npm install --no-engine-strict --no-audit" : `${name} install`);
  assert.doesNotMatch(app.read(lock), /127\.0\.0\.1/);
  app.registry.withheld = [];
  if (!isPinned) app.write("package.json", JSON.stringify(manifest));
  app.edit(lock, toMirror);
  app.removeModules();
  app.emptyCache();

  await t.test("a registry that fails is not the project's fault", async () => {
    app.registry.state = "failing";
    const output = await app.install(75).finally(() => (app.registry.state = "up"));
    assert.match(output, /does not answer.*5(03|xx)/);
  });

  await t.test("the locked versions, dev packages and workspaces are installed without the mirror", async () => {
    const output = await app.install(0, { NODE_ENV: "production" });
    assert.match(output, new RegExp(`^Installed with ${name} ${parseInt(version)}\\.`));
    assert.deepEqual(
      ["tiny", "@scope/tool", "lib"].map((found) => app.versionOf(found)),
      ["1.0.0", "1.0.0", "1.0.0"],
    );
  });

  await t.test("a stale lock file is reported, and its packages come from the cache", async () => {
    app.removeModules();
    app.registry.downloads = [];
    app.edit("package.json", (text) => text.replace('"tiny"', '"extra": "^1.0.0", "tiny"'));
    const [advice, ...errors] = (await app.install(3)).trim().split("\n");
    assert.match(advice ?? "", new RegExp(`^${lock} .*\`${name} install\``));
    assert.deepEqual(errors, [`error: package.json asks for extra@^1.0.0, which ${lock} lacks`]);
    assert.equal(app.versionOf("tiny"), "1.0.0");
    assert.deepEqual(app.registry.downloads, [tarballPath("extra", "1.0.0")]);
  });

  await t.test("the start script needs no registry and no cache", async () => {
    app.registry.state = "failing";
    const output = await app
      .expect(0, "npm start", { PACKAGE_CACHE: "/dev/null/none" })
      .finally(() => (app.registry.state = "up"));
    assert.match(output, /^serving$/m);
  });

  await t.test("adding a package keeps the lock file right", async () => {
    const script = `import { addToProject } from "${ROOT}/src/packages/change.ts"; await addToProject("dependencies", ["built@1.0.0"])`;
    await app.expect(0, `node --input-type=module -e '${script}'`);
    assert.match(app.read(lock), /built/);
    assert.doesNotMatch(app.read(lock), /127\.0\.0\.1/);
    assert.equal(readManifest(app.path("package.json")).dependencies?.built, "1.0.0");
    assert.equal(app.versionOf("tiny"), "1.0.0");
  });
}

await suite("install-packages", { concurrency: 3 }, () => {
  for (const manager of MANAGERS) {
    void test(`${manager.name} ${manager.version}`, { concurrency: 1 }, (t) => checkManager(t, manager));
  }

  void test("peers that disagree install, with a lock file or none", async (t) => {
    const app = await App.make(t, { dependencies: { tiny: "1.0.0", picky: "1.0.0" } }, { "node_modules/old/a": "" });
    await app.install(0);
    assert.equal(existsSync(app.path("node_modules/old")), false);
    await app.expect(0, "npm install --legacy-peer-deps --no-audit");
    app.write("node_modules/tiny/kept", "");
    await app.install(0);
    assert.ok(existsSync(app.path("node_modules/tiny/kept")));
  });

  void test("a stub lock file of pnpm's installs, builds, and wins over a staler one of npm's", async (t) => {
    const app = await App.make(
      t,
      { engines: { pnpm: "3" }, dependencies: { built: "1.0.0" } },
      {
        "pnpm-lock.yaml": "lockfileVersion: '9.0'\n",
        "package-lock.json": "<<<<<<<",
        ".npmrc": "script-shell=/bin/false\n",
      },
    );
    await app.fetchTool("pnpm");
    assert.match(await app.install(3), /^pnpm-lock\.yaml/);
    assert.ok(existsSync(app.path("node_modules/built/made")));
  });

  void test("Bun's binary lock file installs from another registry", async (t) => {
    const manifest = { packageManager: "bun@1", dependencies: { tiny: "^1.0.0" } };
    const first = await App.make(t, manifest, { "bunfig.toml": "[install]\nsaveTextLockfile = false\n" });
    await first.fetchTool("bun");
    first.registry.withheld = ["1.1.0"];
    await first.expect(0, "bun install");
    const app = await App.make(t, manifest);
    await app.expect(0, `cp ${first.path("bun.lockb")} .`);
    await app.install(0);
    assert.equal(app.versionOf("tiny"), "1.0.0");
  });

  void test("a lock file is put back when the install is killed", async (t) => {
    const scripts = { postinstall: "kill -9 $(cat node_modules/pid)" };
    const app = await App.make(t, { packageManager: "bun@1", scripts, dependencies: { tiny: "1.0.0" } });
    await app.fetchTool("bun");
    await app.expect(0, "bun install --ignore-scripts");
    app.edit("bun.lock", (lock) => lock.replace('"tiny@1.0.0", ""', `"tiny@1.0.0", "${TINY}"`));
    await app.expect(137, "sh -c 'echo $$ > node_modules/pid; exec install-packages'; exit $?");
    await t.waitFor(() => assert.ok(app.read("bun.lock").includes(TINY)), { timeout: 10_000 });
  });

  void test("a tarball that the manifest asks for is not redirected, and its refusal names the host", async (t) => {
    const dependencies = { tiny: TINY };
    const packages = { "": { dependencies }, "node_modules/tiny": { version: "1.0.0", resolved: TINY } };
    const lock = JSON.stringify({ lockfileVersion: 3, packages });
    assert.equal(localize("package-lock.json", lock, []), lock);
    const app = await App.make(t, { dependencies }, { "package-lock.json": lock });
    assert.match(await app.install(1), /403[^]*mirror\.invalid/);
  });

  void test("a refused download names its host, though the tool may not", async (t) => {
    for (const packageManager of ["pnpm@12", "yarn@4.0 - 4.13"]) {
      const app = await App.make(t, { packageManager, dependencies: { other: "https://files.invalid/other.tgz" } });
      await app.fetchTool(packageManager.slice(0, 4));
      assert.match(await app.install(1), /files\.invalid/);
    }
  });

  void test("a script's own network error is the project's failure, whatever devEngines says", async (t) => {
    const scripts = { dev: "", start: "true", postinstall: "echo ECONNREFUSED the database; exit 1" };
    const app = await App.make(t, { scripts, devEngines: { runtime: { name: "node", version: "8" } } });
    assert.match(await app.install(1), /^ECONNREFUSED the database/m);
  });

  void test("a silent registry is given up on", async (t) => {
    const app = await App.make(t, { packageManager: "bun@1", dependencies: { tiny: "1.0.0" } });
    await app.fetchTool("bun");
    app.registry.state = "silent";
    assert.match(await app.install(75, { npm_config_fetch_timeout: "200" }), /does not answer/);
  });

  void test("packages that the lock file lacks are gone before npm could copy them aside", async (t) => {
    const app = await App.make(t, { dependencies: { tiny: "1.1.0", "@scope/tool": "1.0.0" } });
    await app.expect(0, "npm install && npm install --no-save tiny@1.0.0 extra");
    app.write("node_modules/@scope/tool/kept", "");
    app.emptyCache();
    app.registry.state = "failing";
    await app.install(75);
    assert.deepEqual(globSync("{tiny,extra,@scope/tool/kept}", { cwd: app.path("node_modules") }), [
      "@scope/tool/kept",
    ]);
    app.registry.state = "up";
    await app.install(0);
    assert.equal(app.versionOf("tiny"), "1.1.0");
  });

  void test("a project with no packages keeps the template's", async (t) => {
    const app = await App.make(t, {}, { "node_modules/vite/package.json": "{}" });
    await app.install(0);
    assert.ok(existsSync(app.path("node_modules/vite")));
  });
});
