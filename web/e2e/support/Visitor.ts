import { expect, type Locator, type Page } from "@playwright/test";

export const PASSWORD = "a long siesta";

/** Someone at the screens for signing in, and for accounts. */
export class Visitor {
  readonly alert;

  constructor(readonly page: Page) {
    this.alert = page.getByRole("alert");
  }

  button(name: string | RegExp) {
    return this.page.getByRole("button", { name, exact: true });
  }

  rows(section: "Accounts" | "Shared models" | "Invitations" | "Reset links" | "API tokens") {
    return this.page.getByRole("region", { name: section }).getByRole("listitem");
  }

  async submit(fields: Record<string, string>, action: string) {
    for (const [label, value] of Object.entries(fields)) await this.page.getByLabel(label, { exact: true }).fill(value);
    await this.button(action).click();
  }

  signIn(email: string, password = PASSWORD) {
    return this.submit({ Email: email, Password: password }, "Sign in");
  }

  signUp(email: string, password = PASSWORD) {
    return this.submit({ Email: email, Password: password }, "Create account");
  }

  async choose(menu: string, name: string) {
    await this.button(menu).click();
    await this.page.getByRole("menuitem", { name, exact: true }).click();
  }

  /** Goes ahead with what a dialog asks about, and waits until it is done. */
  async confirm(action: string) {
    const question = this.page.getByRole("alertdialog");
    await question.getByRole("button", { name: action, exact: true }).click();
    await expect(question).toBeHidden();
  }

  /** A double click, and then one more once `arrived` is on the screen, all at one place. */
  async clickImpatiently(button: Locator, arrived: Locator) {
    await button.scrollIntoViewIfNeeded();
    const box = await button.boundingBox();
    if (!box) throw new Error("The button is not on the screen");
    const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
    await button.dblclick();
    await expect(arrived).toBeVisible();
    await this.page.mouse.click(x, y);
  }

  async signOut() {
    await this.button("Settings").click();
    // So that the load which is waited for is not still the sign-in's.
    await this.page.waitForLoadState("load");
    const signOut = this.page.getByRole("menuitem", { name: "Sign out", exact: true });
    await Promise.all([this.page.waitForEvent("load"), signOut.click()]);
    await this.expectSignedOut();
  }

  expectSignedOut() {
    return expect(this.page.getByRole("heading", { name: "Come on in" })).toBeVisible();
  }

  /** Leaves the page on Account. */
  async expectSignedInAs(name: string) {
    await this.choose("Settings", "Account");
    await expect(this.page.getByText(`Signed in as ${name}.`)).toBeVisible();
  }

  /** Reads the link or token that a dialog shows once, and closes it. */
  async takeSecret() {
    const secret = await this.page.getByRole("dialog").getByRole("textbox").inputValue();
    await this.button("Close").click();
    return secret;
  }

  /** All that the browser keeps for this tab. */
  stored() {
    return this.page.evaluate(() => JSON.stringify([localStorage, sessionStorage]));
  }
}
