import { cp, mkdir, readFile, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import type { CommitList } from "@/api/generated";
import { expectAccessible } from "./support/axe";
import { expect, test } from "./support/fixtures";
import { git, GIT_TOKEN, startGitHost } from "./support/GitHost";
import { run } from "./support/scripts";
import { Visitor } from "./support/Visitor";
import { WorkspacePage } from "./support/WorkspacePage";

const TEMPLATE = new URL("../../sandbox/template/", import.meta.url);

async function makeRepository(folder: string) {
  await cp(TEMPLATE, folder, { recursive: true, filter: (path) => basename(path) !== "node_modules" });
  await writeFile(
    join(folder, "src/App.tsx"),
    "export default function App() {\n  return <h1>From elsewhere</h1>;\n}\n",
  );
  // The template's checks take seconds, and are not what these tests are about.
  const manifest = JSON.parse(await readFile(join(folder, "package.json"), "utf8")) as object;
  await writeFile(join(folder, "package.json"), JSON.stringify({ ...manifest, scripts: { dev: "vite" } }, null, 2));
  git(folder, "init", "--initial-branch=main");
  git(folder, "add", ".");
  git(folder, "commit", "--message", "Begun elsewhere");
  return folder;
}

test("a folder is imported with its history, before any model is set up", async ({
  page,
  freshSiesta: siesta,
}, testInfo) => {
  const folder = await makeRepository(testInfo.outputPath("garden"));
  await mkdir(join(folder, "node_modules"));
  await writeFile(join(folder, "node_modules/left-behind.js"), "");
  const workspace = new WorkspacePage(page);
  await page.goto(siesta.signInLink);
  await expect(page.getByRole("heading", { name: "Welcome to Siesta" })).toBeVisible();
  await workspace.button("Import a project").click();

  await workspace.chooseFiles("Choose a zip or git bundle", {
    name: "a.zip",
    mimeType: "application/zip",
    buffer: Buffer.from("No zip"),
  });
  await expect(page.getByRole("alert")).toBeVisible();
  expect(await siesta.call("GET", "/projects")).toEqual({ projects: [] });
  await expectAccessible(page);

  await workspace.chooseFiles("Choose a folder", folder);
  await expect(page.getByRole("heading", { name: "garden" })).toBeVisible();
  const { session } = await siesta.onlyProject();
  await session.ended("verified");
  await expect(workspace.status).toHaveText("Verified");
  await expect(workspace.app.getByRole("heading")).toHaveText("From elsewhere");
  await expect(workspace.items("Your change")).toContainText("Import");
  await expect(workspace.button("Undo")).toBeHidden();
  // The server would have left it out too, and said so.
  expect(JSON.stringify(await session.payloads("system.notice"))).not.toContain("node_modules");
  const { commits } = await siesta.call<CommitList>("GET", `/sessions/${session.id}/commits`);
  expect(commits.map(({ commitSha }) => commitSha)).toContain(git(folder, "rev-parse", "HEAD"));
});

test("a project comes from a URL, and a push is refused until its branch is free, and a conflict is resolved", async ({
  page,
  siesta,
  model,
}, testInfo) => {
  using host = await startGitHost(testInfo.outputPath("host"));
  const folder = await makeRepository(testInfo.outputPath("theirs"));
  git(folder, "push", "--quiet", host.folder, "main");
  const [workspace, owner] = [new WorkspacePage(page), new Visitor(page)];
  const openGit = () => workspace.chooseFromProjectMenu("Git");

  await page.goto(siesta.url);
  await workspace.button("Import a project").click();
  await owner.submit({ "Repository URL": host.url, "Access token": GIT_TOKEN }, "Import from the URL");
  await expect(workspace.transcript).toBeVisible();
  const { session } = await siesta.onlyProject();
  await session.ended("verified");

  git(folder, "commit", "--allow-empty", "--message", "Carried on elsewhere");
  git(folder, "push", "--quiet", host.folder, "main");
  await openGit();
  await expect(page.getByLabel("Repository URL")).toHaveValue(host.url);
  const refusal = page.waitForResponse("**/push");
  await owner.submit({ "Access token": GIT_TOKEN }, "Push");
  const problem = (await (await refusal).json()) as { code: string; detail: string };
  expect(problem.code).toBe("not_fast_forward");
  await expect(owner.alert).toHaveText(problem.detail);
  await expectAccessible(page);

  await owner.submit({ Branch: "siesta" }, "Push");
  const pushed = workspace.dialog.getByRole("status");
  await expect(pushed).toContainText("Pushed");
  await expect(pushed).toContainText(git(host.folder, "rev-parse", "siesta").slice(0, 7));
  await page.keyboard.press("Escape");
  await expect(workspace.transcript).toContainText(`to siesta of ${host.url}`);
  expect(JSON.stringify(await session.events()) + (await owner.stored())).not.toContain(GIT_TOKEN);

  await test.step("a file with secrets is named before an export, and pushed only with consent", async () => {
    await siesta.call("PUT", `/sessions/${session.id}/file`, { path: ".env.production", content: "API_KEY=4242" });
    await expect.poll(async () => (await session.payloads("job.completed")).length).toBe(2);
    await workspace.chooseFromProjectMenu("Export");
    await expect(workspace.dialog.getByRole("link", { name: /^Zip/ })).toContainText(".env.production (API_KEY)");
    await page.keyboard.press("Escape");
    await openGit();
    await owner.submit({ "Access token": GIT_TOKEN }, "Push");
    await expect(owner.alert).toContainText(".env.production (API_KEY)");
    expect(git(host.folder, "ls-tree", "siesta")).not.toContain(".env.production");
    await expectAccessible(page);
    await page.getByLabel("Push the secrets too").check();
    await owner.button("Push").click();
    await expect(pushed).toContainText("Pushed");
    expect(git(host.folder, "ls-tree", "siesta")).toContain(".env.production");
  });

  await test.step("a pull names its conflict, and one click has it resolved", async () => {
    await writeFile(join(folder, ".env.production"), "API_KEY=1");
    git(folder, "add", "--force", ".env.production");
    git(folder, "commit", "--message", "The same file elsewhere");
    git(folder, "push", "--quiet", host.folder, "main");
    await page.getByLabel("Keep the token").check();
    await owner.submit({ Branch: "main" }, "Pull");
    await expect(workspace.status).toHaveText("Conflict");
    await expect(workspace.items("Your change").last()).toContainText(`Pull main of ${host.url}`);
    await expect(page.getByRole("article", { name: "Warning from Siesta" }).last()).toContainText(".env.production");
    await expectAccessible(page);
    await model.will([run("rm .env.production")], ["Resolved."]);
    await workspace.button("Let the agent resolve it").click();
    await expect(workspace.status).toHaveText("Verified");
  });

  for (const place of [page.url(), siesta.url]) {
    await page.goto(place);
    await openGit();
    await expect(page.getByLabel("Repository URL")).toHaveValue(host.url);
    await expect(page.getByLabel("Branch", { exact: true })).toHaveValue("main");
    await expect(page.getByLabel("Keep the token")).toBeChecked();
    await expect(page.getByLabel("Access token")).toHaveValue("");
  }
});
