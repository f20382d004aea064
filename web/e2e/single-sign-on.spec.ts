import { expectAccessible } from "./support/axe";
import { expect, test } from "./support/fixtures";
import { withIdentityProvider } from "./support/IdentityProvider";
import { freePorts } from "./support/loopback";
import type { Services } from "./support/Services";
import type { Siesta } from "./support/Siesta";
import { Visitor } from "./support/Visitor";

async function withSingleSignOn(services: Services, run: (siesta: Siesta) => Promise<void>) {
  const port = await freePorts(1);
  // On another site than the provider, as it would be in use, so that the cookies have to survive the trip.
  await withIdentityProvider(`http://siesta.test:${port}`, (settings) =>
    services.withSiesta(run, { ...settings, SIESTA_SIGNUP: "invite" }, port),
  );
}

test("single sign-on joins by invitation, signs in, and links to an account", ({ page, context, services }) =>
  withSingleSignOn(services, async (siesta) => {
    const visitor = new Visitor(page);
    async function visitAcme(link: string, name: string, answer = "Allow") {
      // Or Acme would remember who was there last.
      await context.clearCookies({ domain: "127.0.0.1" });
      await page.getByRole("link", { name: link }).click();
      await visitor.submit({ "Acme name": name }, answer);
      await page.waitForURL(({ origin }) => origin === siesta.publicUrl);
    }
    const continueAs = (name: string, answer?: string) => visitAcme("Continue with Acme", name, answer);

    await test.step("a refusal at the provider, and a stranger, are explained", async () => {
      await page.goto(siesta.publicUrl);
      await continueAs("ada", "Deny");
      await expect(visitor.alert).toContainText("Single sign-on didn’t work");
      await continueAs("ada");
      await expect(visitor.alert).toContainText("Ask an admin");
      await expectAccessible(page);
    });

    await test.step("an invitation makes the account, which then needs none", async () => {
      await page.goto(await siesta.invitationLink());
      await continueAs("ada");
      await visitor.expectSignedInAs("ada@acme.test");
      await expect(visitor.button("Set password")).toBeVisible();
      await visitor.signOut();
      await continueAs("ada");
      await visitor.expectSignedInAs("ada@acme.test");
      await visitor.signOut();
    });

    await test.step("an email alone does not open an account that has a password", async () => {
      await page.goto(await siesta.invitationLink());
      await visitor.signUp("bob@acme.test");
      await visitor.signOut();
      await page.goto(await siesta.invitationLink());
      await continueAs("bob");
      await expect(visitor.alert).toContainText("Sign in with its password");
    });

    await test.step("its owner links their identity, and cannot take another's", async () => {
      await visitor.signIn("bob@acme.test");
      await visitor.expectSignedInAs("bob@acme.test");
      await visitAcme("Link Acme", "ada");
      await expect(visitor.alert).toContainText("already linked to another account");
      await visitor.expectSignedInAs("bob@acme.test");
      await visitAcme("Link Acme", "bob");
      await visitor.signOut();
      await continueAs("bob");
      await visitor.expectSignedInAs("bob@acme.test");
    });
  }));
