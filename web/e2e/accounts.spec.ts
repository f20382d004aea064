import type { ProjectList } from "@/api/generated";
import { expectAccessible } from "./support/axe";
import { expect, test } from "./support/fixtures";
import { MODEL } from "./support/Siesta";
import { PASSWORD, Visitor } from "./support/Visitor";
import { WorkspacePage } from "./support/WorkspacePage";

const ADA = "ada@example.test";

test("someone is invited, works apart from the admin, and is disabled", async ({ page, teamSiesta, guest, model }) => {
  const admin = new Visitor(page);
  const workspace = new WorkspacePage(guest.page);
  const adminsProject = await teamSiesta.createProject("The admin’s own");
  const askWith = (token: string) =>
    fetch(`${teamSiesta.url}/api/projects`, { headers: { Authorization: `Bearer ${token}` } });
  async function setAllowance(dollars: string) {
    await admin.choose(`Manage ${ADA}`, "Set allowance");
    await admin.submit({ "Dollars a month": dollars }, "Save");
  }
  async function expectGuestToHave(left: string) {
    await workspace.button(/^Model: /).click();
    await expect(guest.page.getByRole("menuitemradio")).toContainText(`The operator pays: ${left}`);
    await guest.page.keyboard.press("Escape");
  }

  const link = await test.step("the admin makes an invitation", async () => {
    await page.goto(teamSiesta.signInLink);
    await admin.choose("Settings", "People");
    await page.getByLabel("Only for this email").fill(ADA);
    await admin.clickImpatiently(admin.button("Invite"), admin.button("Copy"));
    await admin.button("Copy").click();
    await expect(admin.button("Copied")).toBeVisible();
    await expectAccessible(page);
    const secret = await admin.takeSecret();
    await expect(admin.rows("Invitations")).toHaveText([new RegExp(ADA)]);
    return secret;
  });

  await test.step("the guest joins, and sees nothing of the admin's", async () => {
    await guest.page.goto(link);
    await guest.signUp(ADA, "short");
    await expect(guest.alert).toContainText("8");
    await expectAccessible(guest.page);
    await guest.signUp(ADA);
    await expect(guest.button("Run the demo")).toBeVisible();
    await expect(guest.page.getByText("The admin’s own")).toHaveCount(0);
    await guest.page.goto(adminsProject.url);
    await expect(guest.page.getByRole("heading", { name: "No such project" })).toBeVisible();
    await guest.page.goto(`${teamSiesta.url}/people`);
    await expect(guest.page.getByRole("heading", { name: "For admins" })).toBeVisible();
  });

  await test.step("the admin shares a project to view, then to edit, and takes it back", async () => {
    await page.goto(adminsProject.url);
    await admin.choose("Project menu", "Sharing");
    await admin.submit({ Email: ADA }, "Share");
    await expect(admin.button("Make editor")).toBeVisible();
    await expectAccessible(page);
    await guest.page.goto(teamSiesta.url);
    await guest.page.getByRole("link", { name: "The admin’s own" }).click();
    await expect(guest.page.getByText("You can view this project.")).toBeVisible();
    await expect(workspace.composer).toHaveCount(0);

    await admin.button("Make editor").click();
    await admin.confirm("Let them edit");
    await expect(admin.button("Make viewer")).toBeVisible();
    await guest.page.reload();
    await expect(workspace.composer).toBeVisible();
    await expect(guest.button("Publish")).toHaveCount(0);
    await guest.choose("Project menu", "Check again Free");
    await admin.button("Close").click();
    await expect(page.getByRole("article", { name: `A change by ${ADA}` })).toBeVisible();

    await admin.choose("Project menu", "Sharing");
    await admin.button(`Remove ${ADA}`).click();
    await admin.button("Remove").click();
    await expect(guest.page.getByRole("heading", { name: "No such project" })).toBeVisible();
    await guest.page.goto(`${teamSiesta.url}/people`);
    await page.goto(`${teamSiesta.url}/people`);
  });

  await test.step("only providers that take a key are offered", async () => {
    await guest.choose("Settings", "Models");
    await expect(guest.page.getByLabel("API key", { exact: true })).toBeVisible();
    await expect(guest.page.getByRole("radio", { name: /Ollama|Chat Completions/ })).toHaveCount(0);
    await expect(guest.page.getByLabel("Address")).toHaveCount(0);
    await guest.button("Close").click();
  });

  await test.step("an allowance that equals the default is saved", async () => {
    await setAllowance("10");
    await expect(page.getByRole("dialog")).toBeHidden();
    await admin.choose(`Manage ${ADA}`, "Set allowance");
    await expect(page.getByLabel("Dollars a month")).toHaveValue("10");
    await admin.button("Close").click();
  });

  await test.step("the admin sets an allowance, and the guest spends it", async () => {
    // No call is made without room for 256 tokens, which is more than the scripted one goes on to use.
    await setAllowance("0.30");
    await expect(admin.rows("Accounts").filter({ hasText: ADA })).toContainText("$0.30 of $0.30 left");
    await expectAccessible(page);

    await model.will(["Hello."]);
    await guest.page.goto(teamSiesta.url);
    await guest.submit({ "Describe an app": "Say hello" }, "Build");
    await expect(workspace.status).toHaveText("No changes");
    await expectGuestToHave("$0.20 of $0.30 left");
  });

  await test.step("a message is refused once nothing is left", async () => {
    await setAllowance("0.04");
    const overspent = "$0.10 spent this month, $0.06 over the $0.04 allowed";
    await expect(admin.rows("Accounts").filter({ hasText: ADA })).toContainText(overspent);
    await guest.page.reload();
    await expectGuestToHave(overspent);
    await workspace.send("Once more");
    await expect(guest.alert).toContainText("$0.04");
    await expect(workspace.composer).toHaveValue("Once more");
  });

  await test.step("a token works until it is revoked", async () => {
    await guest.expectSignedInAs(ADA);
    await guest.submit({ "Name of a new token": "Laptop" }, "Create token");
    const token = await guest.takeSecret();
    const { projects } = (await (await askWith(token)).json()) as ProjectList;
    expect(projects.map(({ name }) => name)).toEqual(["Say hello"]);
    await expect(guest.rows("API tokens")).toContainText(["Laptop"]);
    await expectAccessible(guest.page);
    expect(await guest.page.content()).not.toContain(token);
    await guest.button("Revoke Laptop").click();
    await guest.confirm("Revoke");
    await expect(guest.rows("API tokens")).toHaveCount(0);
    expect((await askWith(token)).status).toBe(401);
  });

  await test.step("a disabled account is signed out, and stays out", async () => {
    await admin.choose(`Manage ${ADA}`, "Disable");
    await admin.confirm("Disable");
    await expect(admin.rows("Accounts").filter({ hasText: ADA })).toContainText("Disabled");
    await guest.page.reload();
    await guest.signIn(ADA);
    await expect(guest.alert).toBeVisible();
    await guest.expectSignedOut();
  });
});

test("a password is mistyped, changed, forgotten and reset", async ({ page, teamSiesta, guest }) => {
  const admin = new Visitor(page);
  await guest.page.goto(await teamSiesta.invitationLink());
  await guest.signUp(ADA);
  await guest.expectSignedInAs(ADA);

  await test.step("a wrong current password signs nobody out", async () => {
    await guest.submit({ "Current password": "not this one", "New password": "a longer siesta" }, "Change password");
    await expect(guest.alert).toContainText(/password/i);
  });

  await test.step("a change ends the account's tokens, unless they are to be kept", async () => {
    await guest.submit({ "Name of a new token": "Laptop" }, "Create token");
    const headers = { Authorization: `Bearer ${await guest.takeSecret()}` };
    const endOthers = guest.page.getByLabel("End every other way in");
    await endOthers.uncheck();
    await guest.submit({ "Current password": PASSWORD }, "Change password");
    await expect(guest.page.getByText("Your password is saved.")).toBeVisible();
    expect((await fetch(`${teamSiesta.url}/api/me`, { headers })).status).toBe(200);

    await expect(endOthers).toBeChecked();
    await guest.submit({ "Current password": "a longer siesta", "New password": "a later siesta" }, "Change password");
    await expect(guest.rows("API tokens")).toHaveCount(0);
    await expect(guest.page.getByLabel("Current password")).toHaveValue("");
    expect((await fetch(`${teamSiesta.url}/api/me`, { headers })).status).toBe(401);
  });

  await test.step("the old password is refused", async () => {
    await guest.signOut();
    await guest.signIn(ADA);
    await expect(guest.alert).toContainText(/password/i);
    await expect(guest.page.getByLabel("Email")).toHaveValue(ADA);
    await expectAccessible(guest.page);
  });

  await test.step("a reset link is listed until it is withdrawn", async () => {
    await page.goto(teamSiesta.signInLink);
    await admin.choose("Settings", "People");
    await admin.choose(`Manage ${ADA}`, "Make a reset link");
    await admin.takeSecret();
    await expect(admin.rows("Reset links")).toContainText([/ada@example.test.*from the operator/]);
    await expectAccessible(page);
    await admin.button(`Withdraw the reset link for ${ADA}`).click();
    await admin.confirm("Withdraw");
    await expect(admin.rows("Reset links")).toHaveCount(0);
  });

  await test.step("a reset link works once", async () => {
    await admin.choose(`Manage ${ADA}`, "Make a reset link");
    const link = await admin.takeSecret();
    await guest.page.goto(link);
    await guest.submit({ "New password": "the longest siesta" }, "Set password");
    await guest.signOut();

    await guest.page.goto(link);
    await expect(guest.page.getByRole("heading", { name: "This link no longer works" })).toBeVisible();
    await expectAccessible(guest.page);
  });

  await test.step("signing in leads to the page that was asked for", async () => {
    await guest.page.goto(`${teamSiesta.url}/account`);
    await guest.signIn(ADA, "the longest siesta");
    await expect(guest.page.getByText(`Signed in as ${ADA}.`)).toBeVisible();
  });

  await test.step("the email is changed, given the password and an invitation", async () => {
    await guest.page.getByLabel("Invitation link").fill(await teamSiesta.invitationLink());
    await guest.submit({ "New email": "lovelace@example.test", "Your password": "not this one" }, "Change email");
    await expect(guest.alert).toContainText(/password/i);
    await guest.submit({ "Your password": "the longest siesta" }, "Change email");
    await expect(guest.page.getByText("Signed in as lovelace@example.test.")).toBeVisible();
  });
});

test("the operator takes an email, and shares a model with whoever signs up", ({ page, withSiesta, model }) =>
  withSiesta(
    async (siesta) => {
      const visitor = new Visitor(page);
      await page.goto(siesta.signInLink);
      await visitor.expectSignedInAs("the operator");
      await visitor.submit({ Email: "op@example.test", "New password": PASSWORD }, "Set password");
      await expect(visitor.button("Change password")).toBeVisible();
      await visitor.signOut();
      await visitor.signIn("op@example.test");
      await visitor.expectSignedInAs("op@example.test");

      await siesta.connect(model);
      await page.goto(new URL("/people", page.url()).href);
      await expect(page.getByRole("region", { name: "Shared models" })).toContainText("No model is shared");
      await visitor.button(`Share ${MODEL}`).click();
      await visitor.confirm("Share");
      await expect(visitor.button(`Stop sharing ${MODEL}`)).toBeVisible();
      await visitor.signOut();

      await page.getByRole("link", { name: "Create an account" }).click();
      await expect(visitor.button("Create account")).toBeVisible();
      await visitor.signUp("op@example.test");
      await expect(visitor.alert).toContainText(/email/i);
      await visitor.signUp(ADA);
      await expect(visitor.button(/^Model: /)).toBeVisible();
      await visitor.expectSignedInAs(ADA);
    },
    { SIESTA_SIGNUP: "open" },
  ));

test("a change of user, or a sign-out, leaves no draft in any tab", async ({ page, context, teamSiesta }) => {
  const [first, second] = [new Visitor(page), new Visitor(await context.newPage())];
  const draftOf = (tab: Visitor) => tab.page.getByRole("textbox", { name: "Describe an app" });
  await page.goto(teamSiesta.signInLink);
  await second.page.goto(teamSiesta.url);
  for (const tab of [first, second]) await draftOf(tab).fill("The operator’s secret");

  await page.goto(await teamSiesta.invitationLink());
  await expect(page.getByText("You are signed in as the operator.")).toBeVisible();
  await first.signUp(ADA);
  for (const tab of [first, second]) {
    await expect(draftOf(tab)).toHaveValue("");
    expect(await tab.stored()).not.toContain("secret");
  }
  for (const tab of [first, second]) await draftOf(tab).fill("Ada’s secret");

  await first.signOut();
  for (const tab of [first, second]) {
    await tab.expectSignedOut();
    // A refused request can bring up that screen while the tab is still about to reload.
    await expect(async () => expect(await tab.stored()).not.toContain("secret")).toPass();
  }
});

test("a refusal to open is shown, and is not asked again unbidden", async ({ page, project }) => {
  const detail = "You have as many sandboxes as you may. Put a project away first.";
  let asked = 0;
  await page.clock.install();
  await page.route("**/open", (route) =>
    ++asked === 1 ? route.fulfill({ status: 429, json: { code: "too_many_sandboxes", detail } }) : route.continue(),
  );
  const workspace = await WorkspacePage.open(page, project.url);
  await expect(page.getByRole("main").getByText(detail)).toBeVisible();
  await page.clock.runFor(60_000);
  await expect(page.getByRole("main").getByText(detail)).toBeVisible();

  await workspace.button("Resume").click();
  await expect(workspace.app.getByRole("heading")).toBeVisible();
  expect(asked).toBe(2);
});
