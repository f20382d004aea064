// The screens of a team, against the real stack.

import { expect, test } from "./support/fixtures";
import { DEVICES, shoot } from "./support/shoot";
import { Visitor } from "./support/Visitor";

const ADA = "ada.lovelace@engines.example.test";

for (const { name: device, options } of DEVICES) {
  test.describe(device, () => {
    test.use(options);

    test("no shared model", async ({ page, siesta }) => {
      await page.goto(`${siesta.url}/people`);
      await new Visitor(page).button(/^Share /).waitFor();
      await shoot(page, "no-shared-model");
    });

    test("accounts", async ({ page, teamSiesta: siesta }) => {
      const visitor = new Visitor(page);
      await page.goto(siesta.url);
      await visitor.signIn(ADA);
      await visitor.alert.waitFor();
      await shoot(page, "wrong-password");
      await page.goto(await siesta.invitationLink());
      await visitor.button("Create account").waitFor();
      await shoot(page, "join");
      await visitor.signUp(ADA);
      await visitor.button(/^Model: /).click();
      await shoot(page, "who-pays");
      await page.goto(`${siesta.url}/account`);
      await visitor.submit({ "Name of a new token": "Laptop" }, "Create token");
      await visitor.takeSecret();
      await shoot(page, "account-email");
      await page.getByRole("heading", { name: "Account" }).scrollIntoViewIfNeeded();
      await shoot(page, "account");

      await page.goto(siesta.signInLink);
      await visitor.button("Run the demo").waitFor();
      await visitor.choose("Settings", "People");
      await visitor.choose(`Manage ${ADA}`, "Make admin");
      await shoot(page, "confirm");
      await visitor.confirm("Make admin");
      await expect(visitor.rows("Accounts").filter({ hasText: ADA })).toContainText("Admin");
      await visitor.button("Invite").click();
      await page.getByRole("dialog").waitFor();
      await shoot(page, "invitation");
      await visitor.takeSecret();
      await shoot(page, "people");
      await visitor.choose(`Manage ${ADA}`, "Set allowance");
      await shoot(page, "allowance");
    });
  });
}
