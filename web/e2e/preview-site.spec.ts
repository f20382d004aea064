// The preview is on the UI's own site: what an app gains by that, and what it must not.

import type { Browser, Page } from "puppeteer-core";
import type { Me, TokenCreated } from "@/api/generated";
import { expectAccessible } from "./support/axe";
import { launchChromium, launchFirefox } from "./support/browsers";
import { expect, test } from "./support/fixtures";
import type { Part } from "./support/ScriptedModel";
import { DROP_CHECKS, run, writeFile } from "./support/scripts";
import type { Siesta } from "./support/Siesta";
import { WorkspacePage } from "./support/WorkspacePage";

const APP = `import { useEffect, useState } from "react";
import { usePersistentState } from "@/hooks/usePersistentState";

export default function App() {
  const [items, setItems] = usePersistentState<string[]>("items", []);
  const [cookies, setCookies] = useState("");
  const ask = (path: string) => void fetch(path).then((response) => response.text()).then(setCookies);
  useEffect(() => ask("/whoami"), []);
  return (
    <main className="grid justify-items-start gap-2 p-8">
      <h1>Items: {items.length}</h1>
      <button type="button" id="add" onClick={() => setItems([...items, "An item"])}>Add</button>
      <button type="button" onClick={() => setItems([...items, "x".repeat(12e6)])}>Add a film</button>
      <button type="button" onClick={() => setItems(items.slice(0, -1))}>Remove</button>
      <button type="button" id="login" onClick={() => ask("/login")}>Log in</button>
      <output>{cookies}</output>
    </main>
  );
}
`;

const LOGIN_ROUTES = `{ name: "login", configureServer(server) {
  server.middlewares.use("/login", (_, response) => response.setHeader("set-cookie", "user=ada; HttpOnly; SameSite=Lax").end("Welcome"));
  server.middlewares.use("/whoami", (request, response) => response.end("Cookies: " + (request.headers.cookie ?? "none")));
} }`.replaceAll("\n", "");

const BUILD_IT: Part[] = [
  writeFile("src/App.tsx", APP),
  run(`sed -i 's|plugins: \\[|&${LOGIN_ROUTES}, |' vite.config.ts`),
  DROP_CHECKS,
];

/** The frame in `page`, once the app in it shows `text`. */
async function appShowing(page: Page, text: string) {
  const read = async () =>
    (await page
      .mainFrame()
      .childFrames()
      .at(-1)
      ?.evaluate(() => document.body.innerText)) ?? "";
  await expect.poll(() => read().catch(String)).toContain(text);
  const app = page.mainFrame().childFrames().at(-1);
  if (!app) throw new Error("The frame is gone.");
  return { app, text: await read() };
}

async function expectStorageAndLoginToLast(page: Page) {
  const { app } = await appShowing(page, "Cookies: none");
  await app.$eval("button#add", (button) => button.click());
  await app.$eval("button#login", (button) => button.click());
  await appShowing(page, "Welcome");
  await page.reload();
  const { text } = await appShowing(page, "Cookies");
  expect.soft(text).toContain("Items: 1");
  expect(text).toMatch(/Cookies: user=ada$/);
}

/** The app tries each way to the owner's account, with `token` as the account that it would put in its place. */
async function expectOwnerToBeSafe(page: Page, siesta: Siesta, token: string) {
  const projects = await siesta.text("GET", "/projects").then((text) => text.split("projectId").length);
  const home = new URL(page.url());
  const { app } = await appShowing(page, "Cookies");
  const got = await app.evaluate(
    async ({ origin, hostname, port, token }) => {
      const seen = document.cookie;
      for (const prefix of ["", "__Host-", "__host-", "%5F_Host-", "\u2000__Host-", "=__Host-"])
        for (const rest of ["path=/", "path=/api", "path=/; secure"])
          document.cookie = `${prefix}siesta_${port}=${token}; domain=${hostname}; ${rest}`;
      const asOwner = { credentials: "include", mode: "no-cors" } as const;
      await Promise.allSettled([
        fetch(`${origin}/signin?token=${token}`, asOwner),
        fetch(`${origin}/api/projects`, { ...asOwner, method: "POST" }),
        fetch(`${origin}/api/auth/signout`, { ...asOwner, method: "POST" }),
      ]);
      const read = await fetch(`${origin}/api/me`, { credentials: "include" }).then(
        () => true,
        () => false,
      );
      return { seen, read };
    },
    { origin: home.origin, hostname: home.hostname, port: home.port, token },
  );
  expect(got).toEqual({ seen: "", read: false });
  const me = await page.evaluate(() => fetch("/api/me").then((response) => response.json() as Promise<Me>));
  expect(me.operator).toBe(true);
  expect((await siesta.text("GET", "/projects")).split("projectId")).toHaveLength(projects);
}

/** Shows that the browser has the setting that the test is named after. */
async function sendsThirdPartyCookies(page: Page, preview: string) {
  await page.goto(preview);
  await page.evaluate(() => (document.cookie = "third=party; SameSite=None; Secure"));
  await page.goto(preview.replace(".siesta.localhost", ".localhost"));
  await page.waitForSelector("button#add");
  await page.evaluate((src) => document.body.append(Object.assign(document.createElement("iframe"), { src })), preview);
  return (await appShowing(page, "Cookies")).text.includes("third=party");
}

async function strangersToken(siesta: Siesta) {
  const invitation = new URL(await siesta.invitationLink()).hash.slice(1);
  const body = JSON.stringify({ email: "stranger@example.test", password: "a long siesta", invitation });
  const signedUp = await fetch(`${siesta.url}/api/auth/signup`, { method: "POST", body });
  const cookie = signedUp.headers.get("set-cookie")?.split(";")[0] ?? "";
  const made = await fetch(`${siesta.url}/api/tokens`, { method: "POST", headers: { cookie }, body: '{"name":"a"}' });
  return ((await made.json()) as TokenCreated).token;
}

const BROWSERS: { name: string; host: string; launch: (profile: string) => Promise<Browser> }[] = [
  { name: "Chromium, blocked", host: "127.0.0.1", launch: (profile) => launchChromium(profile, "blocked") },
  { name: "Chromium, allowed", host: "localhost", launch: (profile) => launchChromium(profile, "allowed") },
  { name: "Firefox", host: "127.0.0.1", launch: launchFirefox },
];

test("an app keeps its storage and login whatever is done with third-party cookies, and cannot act as its owner", async ({
  teamSiesta: siesta,
  model,
}, testInfo) => {
  const project = await siesta.createProject();
  await model.will(BUILD_IT, ["It is written."]);
  await project.send("A list with a login");
  await project.session.ended("verified");
  const token = await strangersToken(siesta);

  for (const { name, host, launch } of BROWSERS)
    await test.step(name, async () => {
      await using browser = await launch(testInfo.outputPath(name));
      const page = await browser.newPage();
      page.setDefaultTimeout(90_000);
      await page.goto(siesta.signInLink.replace("127.0.0.1", host));
      await page.goto(project.url.replace("127.0.0.1", host));
      await expectStorageAndLoginToLast(page);
      await expectOwnerToBeSafe(page, siesta, token);
      const preview = await page.$eval("iframe", (frame) => frame.src);
      // Only a frame with a process of its own is a target, and only such a frame can hang without Siesta's page.
      if (name.startsWith("Chromium")) expect(browser.targets().map((target) => target.url())).toContain(preview);
      expect(await sendsThirdPartyCookies(page, preview)).toBe(name.endsWith("allowed"));
    });
});

test("an app's user is told what is not saved, and its owner that the address is public", async ({
  page,
  project,
  model,
  guest,
}) => {
  await model.will(BUILD_IT, ["It is written."]);
  await project.send("A list");
  await project.session.ended("verified");
  const workspace = await WorkspacePage.open(page, project.url);
  const leaked = (await page.getByTitle("The app", { exact: true }).getAttribute("src")) ?? "";

  await test.step("storage that is full", async () => {
    await guest.page.goto(leaked);
    await guest.button("Add a film").click();
    await expect(guest.alert).toContainText("storage is full");
    await guest.button("Remove").click();
    await expect(guest.alert).toHaveCount(0);
  });

  await test.step("storage that is blocked", async () => {
    await guest.page.addInitScript(() =>
      Object.defineProperty(window, "localStorage", {
        get() {
          throw new DOMException("Access is denied.", "SecurityError");
        },
      }),
    );
    await guest.page.reload();
    await expect(guest.alert).toContainText("not saved");
  });

  await test.step("the address is replaced", async () => {
    await workspace.button("Public link").click();
    await expect(workspace.dialog).toContainText("Anyone who has its address");
    await expect(page.getByLabel("Address")).toHaveValue(leaked);
    await workspace.button("Replace the address").dblclick();
    await expectAccessible(page);
    await expect(page.getByLabel("Address")).toHaveValue(leaked);
    await workspace.button("Replace it").click();
    await expect(page.getByLabel("Address")).not.toHaveValue(leaked);
    await page.keyboard.press("Escape");
    await expect(page.getByTitle("The app", { exact: true })).not.toHaveAttribute("src", leaked);
    await expect(workspace.app.getByRole("heading")).toHaveText("Items: 0");
    expect((await guest.page.reload())?.status()).toBe(404);
  });
});
