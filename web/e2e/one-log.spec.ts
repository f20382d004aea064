import type { WebSocketRoute } from "@playwright/test";
import { expect, test } from "./support/fixtures";
import { WorkspacePage } from "./support/WorkspacePage";

const LIST_FILES = { tool: "list_files", input: {} };

test("a reload mid-turn gives the same picture, and keeps the draft", async ({ page, workspace, model }) => {
  const { held, release } = model.hold();
  await model.will(["Looking around.", LIST_FILES], ["Before, ", held, "and after."]);
  await workspace.send("What is here?");
  await expect(workspace.items("Agent")).toHaveText(["Looking around.", "Before,"]);
  await workspace.composer.fill("Half a message");
  const before = await workspace.rows().allTextContents();

  await page.reload();
  await expect(workspace.rows()).toHaveText(before);
  await expect(workspace.status).toHaveText("Working");
  await expect(workspace.composer).toHaveValue("Half a message");

  await release();
  await expect(workspace.items("Agent")).toHaveText(["Looking around.", "Before, and after."]);
  await expect(workspace.status).toHaveText("No changes");
});

test("a second tab joins mid-turn, and both end with the same picture", async ({
  context,
  workspace,
  project,
  model,
}) => {
  const { held, release } = model.hold();
  await model.will(["Before, ", held, "and after.", LIST_FILES], ["That is all."], ["Heard from the other tab."]);
  await workspace.send("From the first tab");
  await expect(workspace.items("Agent")).toHaveText("Before,");

  const other = await WorkspacePage.open(await context.newPage(), project.url);
  await expect(other.items("Agent")).toHaveText("Before,");
  await other.send("From the second tab");
  await expect(workspace.page.getByRole("list", { name: "Queued messages" })).toContainText("From the second tab");

  await release();
  await expect(other.items("Job ending")).toHaveCount(2);
  await expect(other.items("You")).toHaveText(["From the first tab", "From the second tab"]);
  await expect(workspace.rows()).toHaveText(await other.rows().allTextContents());
});

test("after a dropped socket it asks for what it missed, and nothing is doubled", async ({ page, project, model }) => {
  const sockets: WebSocketRoute[] = [];
  let reachable = true;
  let lastSeq = 0;
  await page.routeWebSocket(/\/api\/sessions\/.*\/ws/, async (socket) => {
    if (!reachable) return socket.close();
    sockets.push(socket);
    socket.connectToServer().onMessage((frame) => {
      if (!reachable) return;
      lastSeq = (JSON.parse(frame.toString()) as { event?: { seq: number } }).event?.seq ?? lastSeq;
      socket.send(frame);
    });
  });

  const { held, release } = model.hold();
  await model.will(["Before, ", held, "and after."]);
  const workspace = await WorkspacePage.open(page, project.url);
  await workspace.send("Keep talking");
  await expect(workspace.items("Agent")).toHaveText("Before,");
  expect(sockets).toHaveLength(1);

  reachable = false;
  const seqAtDrop = lastSeq;
  await sockets[0]?.close();
  await expect(page.getByText("Reconnecting")).toBeVisible();
  await release();
  await project.idle();
  await expect(workspace.status).toHaveText("Working");

  reachable = true;
  await expect(workspace.status).toHaveText("No changes");
  await expect(page.getByText("Reconnecting")).toBeHidden();
  await expect(workspace.items("Agent")).toHaveText("Before, and after.");
  await expect(workspace.items("You")).toHaveText("Keep talking");
  expect(sockets[1]?.url()).toMatch(new RegExp(`after=${seqAtDrop}$`));
});

test("a message shows at once, and only once when the log has it too", async ({ page, workspace, model }) => {
  const [request, answer] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
  await page.route("**/turns", async (route) => {
    await request.promise;
    // Node makes this request, and unlike a browser it may not know names under `localhost`.
    const url = new URL(route.request().url());
    const headers = { ...(await route.request().allHeaders()), host: url.host };
    url.hostname = "127.0.0.1";
    const response = await route.fetch({ url: url.href, headers });
    await answer.promise;
    await route.fulfill({ response });
  });
  await model.will(["Hello."]);

  await workspace.send("Only once");
  await expect(workspace.items("You")).toHaveAttribute("aria-busy", "true");
  request.resolve();
  await expect(workspace.status).toHaveText("No changes");
  await expect(workspace.items("You")).toHaveText(["Only once"]);
  answer.resolve();
  await page.unrouteAll({ behavior: "wait" });
});

test("a message that is not taken returns to the composer", async ({ page, workspace, siesta, model }) => {
  await test.step("one over the limit is refused", async () => {
    const { maxMessageBytes } = await siesta.call<{ maxMessageBytes: number }>("GET", "/me");
    const message = "né ".repeat(maxMessageBytes / 4 + 1);
    await workspace.send(message);
    await expect(page.getByRole("alert")).toContainText("Shorten it");
    await expect(workspace.composer).toHaveValue(message);
    await expect(workspace.items("You")).toHaveCount(0);
  });

  await test.step("one that doesn't get through keeps its key", async () => {
    const keys: (string | undefined)[] = [];
    await page.route("**/turns", (route) => {
      keys.push(route.request().headers()["idempotency-key"]);
      return keys.length === 1 ? route.abort() : route.continue();
    });
    await model.will(["Hello."]);

    await workspace.send("Don’t lose this");
    await expect(page.getByRole("alert")).toContainText(["can’t be reached"]);
    await expect(workspace.composer).toHaveValue("Don’t lose this");
    await expect(workspace.items("You")).toHaveCount(0);

    await workspace.composer.press("Enter");
    await expect(workspace.items("Agent")).toHaveText("Hello.");
    expect(keys).toEqual([expect.any(String), keys[0]]);
  });
});

test("an open tab outlasts a restart of Siesta", async ({ page, plainSiesta, model }) => {
  await plainSiesta.connect(model);
  await page.goto(plainSiesta.signInLink);
  const workspace = await WorkspacePage.open(page, (await plainSiesta.createProject()).url);
  await model.will(["Before."], ["After."]);
  await workspace.send("First");
  await expect(workspace.status).toHaveText("No changes");
  await expect(workspace.app.getByRole("heading")).toBeVisible();

  await plainSiesta.restart(() => expect(page.getByText("Reconnecting")).toBeVisible());
  await expect(page.getByText("Reconnecting")).toBeHidden();
  await expect(workspace.button("Resume")).toBeVisible();

  await workspace.send("Second");
  await expect(workspace.items("Agent")).toHaveText(["Before.", "After."]);
  await expect(workspace.app.getByRole("heading")).toBeVisible();
});
