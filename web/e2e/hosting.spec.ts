// Siesta under a name that is not loopback's, as a team reaches it.

import type { Page } from "@playwright/test";
import { expect, test } from "./support/fixtures";
import { freePorts } from "./support/loopback";
import type { ScriptedModel } from "./support/ScriptedModel";
import { VERIFIED_JOB } from "./support/scripts";
import type { Siesta } from "./support/Siesta";
import { withTlsProxy } from "./support/TlsProxy";
import { WorkspacePage } from "./support/WorkspacePage";

test.use({ ignoreHTTPSErrors: true });

/** Opens a project and has its heading changed, which the app must show without loading again. */
async function expectHotReload(page: Page, siesta: Siesta, model: ScriptedModel) {
  const heard = { session: "", app: "" };
  page.on("websocket", (socket) => {
    const from = socket.url().includes("/api/sessions/") ? "session" : "app";
    socket.on("framereceived", ({ payload }) => (heard[from] += payload.toString()));
  });
  await siesta.connect(model);
  await page.goto(siesta.signInLink);
  const workspace = await WorkspacePage.open(page, (await siesta.createProject()).url);
  await expect(workspace.app.getByRole("heading")).toBeVisible();
  // A frame that is still loading when a turn starts is loaded again, on purpose.
  await expect(page.getByRole("region", { name: "Preview" }).getByLabel("Loading")).toHaveCount(0);
  await expect.poll(() => heard.app).toContain('"connected"');
  const body = workspace.app.locator("body");
  await body.evaluate((element) => element.setAttribute("data-same-load", ""));

  await model.will(...VERIFIED_JOB);
  await workspace.send("A page that greets me");
  await expect(workspace.app.getByRole("heading")).toHaveText("Good afternoon");
  await expect(workspace.status).toHaveText("Verified");
  await expect(body).toHaveAttribute("data-same-load");
  expect(heard.session).toContain("job.completed");
  return workspace;
}

test("behind a TLS proxy, the cookie is Secure and the preview hot reloads", async ({
  page,
  context,
  model,
  withSiesta,
}) => {
  const port = await freePorts(1);
  await withTlsProxy(port, (tlsPort) => {
    const settings = {
      SIESTA_PUBLIC_URL: `https://siesta.test:${tlsPort}`,
      SIESTA_PREVIEW_URL: `https://apps.siesta.test:${tlsPort}`,
      SIESTA_BEHIND_PROXY: "true",
    };
    return withSiesta(
      async (siesta) => {
        await expectHotReload(page, siesta, model);
        await expect(page.getByTitle("The app", { exact: true })).toHaveAttribute(
          "src",
          /^https:\/\/[\w-]+\.apps\.siesta\.test:/,
        );
        expect(await context.cookies(siesta.publicUrl)).toMatchObject([{ secure: true, httpOnly: true }]);
      },
      settings,
      port,
    );
  });
});

test("behind a TLS proxy, a preview on a port of another site keeps its cookie", async ({
  page,
  model,
  withSiesta,
}) => {
  const port = await freePorts(1);
  await withTlsProxy(port, (tlsPort) =>
    withTlsProxy(port, (previewPort) => {
      const settings = {
        SIESTA_PUBLIC_URL: `https://siesta.test:${tlsPort}`,
        SIESTA_PREVIEW_URL: "https://apps.test",
        SIESTA_PREVIEW_PORTS: `${previewPort}-${previewPort}`,
        SIESTA_BEHIND_PROXY: "true",
      };
      return withSiesta(
        async (siesta) => {
          await expectHotReload(page, siesta, model);
        },
        settings,
        port,
      );
    }),
  );
});

test("a preview on a port of its own hot reloads, and its links keep its key", async ({
  page,
  guest,
  model,
  withSiesta,
}) => {
  const port = await freePorts(3);
  const settings = {
    SIESTA_PUBLIC_URL: `http://siesta.test:${port}`,
    SIESTA_PREVIEW_URL: "http://siesta.test",
    SIESTA_PREVIEW_PORTS: `${port + 1}-${port + 2}`,
  };
  await withSiesta(
    async (siesta) => {
      const workspace = await expectHotReload(page, siesta, model);
      await page.getByLabel("Route").fill("/about");
      await page.getByLabel("Route").press("Enter");
      await expect(workspace.app.getByText("Route: /about")).toBeVisible();

      // A browser that has no cookie gets in by the link, and not without its key.
      const link = new URL((await workspace.link("Open in a new tab").getAttribute("href")) ?? "");
      expect((await guest.page.goto(`${link.origin}/about`))?.status()).toBe(404);
      await guest.page.goto(link.href);
      await expect(guest.page.getByText("Route: /about")).toBeVisible();
    },
    settings,
    port,
  );
});
