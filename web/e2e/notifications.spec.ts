import { createECDH, randomBytes } from "node:crypto";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import type { ChannelList } from "@/api/generated";
import { expectAccessible } from "./support/axe";
import { expect, test } from "./support/fixtures";
import { close, listen } from "./support/loopback";
import { Visitor } from "./support/Visitor";

test("a webhook is added, tested and removed", async ({ page, siesta }) => {
  const received: unknown[] = [];
  const receiver = createServer((request, response) => {
    void json(request).then((body) => {
      received.push(body);
      response.end();
    });
  });
  using cleanup = new DisposableStack();
  cleanup.adopt(receiver, close);

  await page.goto(`${siesta.url}/account`);
  const section = page.getByRole("region", { name: "Notifications" });
  await section.getByLabel("Webhook address").fill(`${await listen(receiver)}/hook`);
  await section.getByRole("button", { name: "Add webhook" }).click();
  await expect(section.getByLabel("Signing secret")).not.toBeEmpty();

  await section.getByRole("button", { name: /^Test 127\.0\.0\.1/ }).click();
  await expect(section.getByRole("listitem")).toContainText("Last sent just now");
  expect(received).toMatchObject([{ type: "test" }]);
  await expectAccessible(page);

  await section.getByRole("button", { name: /^Remove / }).click();
  await new Visitor(page).confirm("Remove");
  await expect(section.getByRole("listitem")).toHaveCount(0);
  await expect(section.getByLabel("Signing secret")).toHaveCount(0);
  expect((await siesta.call<ChannelList>("GET", "/me/notifications")).channels).toEqual([]);
});

test("a browser's push channel outlasts a reload, and goes when it signs out", async ({ page, context, siesta }) => {
  const pushService = createServer((_request, response) => response.end());
  using cleanup = new DisposableStack();
  cleanup.adopt(pushService, close);
  const keys = {
    p256dh: createECDH("prime256v1").generateKeys("base64url"),
    auth: randomBytes(16).toString("base64url"),
  };
  const subscription = JSON.stringify({ endpoint: await listen(pushService), keys });
  // A real subscription needs the browser maker's push service.
  await page.addInitScript(`{
    const made = { toJSON: () => (${subscription}), unsubscribe: async () => localStorage.removeItem("subscribed") };
    PushManager.prototype.subscribe = async () => (localStorage.setItem("subscribed", "yes"), made);
    PushManager.prototype.getSubscription = async () => (localStorage.getItem("subscribed") ? made : null);
  }`);
  await context.grantPermissions(["notifications"]);
  const channels = async () => (await siesta.call<ChannelList>("GET", "/me/notifications")).channels;

  await page.goto(`${siesta.url}/account`);
  await page.getByRole("button", { name: "Notify me, even when Siesta is closed" }).click();
  await expect(page.getByText("This browser", { exact: true })).toBeVisible();
  await page.reload();
  await expect(page.getByText("This browser", { exact: true })).toBeVisible();
  expect(await channels()).toMatchObject([{ kind: "push" }]);

  await page.getByRole("button", { name: "Settings" }).click();
  await page.getByRole("menuitem", { name: "Sign out" }).click();
  await expect(page.getByLabel("Email", { exact: true })).toBeVisible();
  expect(await channels()).toEqual([]);
});

test("the service worker shows what is pushed to it", async ({ page, context, siesta }) => {
  await context.grantPermissions(["notifications"]);
  await page.goto(`${siesta.url}/account`);
  const started = context.waitForEvent("serviceworker");
  await page.evaluate(async () => {
    await navigator.serviceWorker.register("/service-worker.js");
    await navigator.serviceWorker.ready;
  });

  // Chromium's getNotifications() deletes one that is still on its way to the screen, so it cannot be polled.
  // The worker records each notification that the browser has accepted instead.
  const worker = await started;
  await worker.evaluate(`{
    const show = registration.showNotification.bind(registration);
    self.shown = [];
    registration.showNotification = async (title, options) => {
      await show(title, options);
      shown.push({ title, ...options });
    };
  }`);

  // A real subscription needs the browser maker's push service, so the debugger delivers the message.
  const debugged = await context.newCDPSession(page);
  const registered = new Promise<string>((resolve) =>
    debugged.on("ServiceWorker.workerRegistrationUpdated", ({ registrations: [first] }) => {
      if (first) resolve(first.registrationId);
    }),
  );
  await debugged.send("ServiceWorker.enable");
  const news = { type: "job_ended", title: "A clock", message: "The job is done.", url: `${siesta.url}/`, id: "1" };
  await debugged.send("ServiceWorker.deliverPushMessage", {
    origin: new URL(page.url()).origin,
    registrationId: await registered,
    data: JSON.stringify(news),
  });

  await expect
    .poll(() => worker.evaluate("shown"))
    .toEqual([{ title: news.title, body: news.message, tag: news.id, data: news.url }]);
});
