import { expect, type FileChooser, type Page } from "@playwright/test";

type ItemName =
  | "You"
  | "Agent"
  | "Verifier"
  | "Failed turn"
  | "Job ending"
  | "Approval"
  | "Plan"
  | "Plan ending"
  | "Second look"
  | "Your change";

export class WorkspacePage {
  readonly transcript;
  readonly status;
  readonly composer;
  readonly seam;
  readonly card;
  readonly app;
  readonly queued;
  /** Of the message being written. */
  readonly attached;
  readonly dialog;
  readonly checkOffer;
  readonly planProgress;
  readonly pausedPlan;

  constructor(readonly page: Page) {
    this.transcript = page.getByRole("log", { name: "Transcript" });
    this.status = page.getByRole("status", { name: "Job status" });
    this.composer = page.getByRole("textbox", { name: "Message", exact: true });
    this.seam = page.getByRole("separator", { name: "New since you last looked" });
    this.card = page.getByRole("region", { name: "While you were away" });
    this.queued = page.getByRole("list", { name: "Queued messages" }).getByRole("listitem");
    this.attached = page.locator("form").getByRole("list", { name: "Attachments" }).getByRole("listitem");
    this.dialog = page.getByRole("dialog");
    this.checkOffer = page.getByRole("region", { name: "Not checked" });
    this.planProgress = page.getByRole("region", { name: "Plan progress" });
    this.pausedPlan = page.getByRole("region", { name: "Paused plan" });
    this.app = page.frameLocator("iframe");
  }

  static async open(page: Page, url: string) {
    const workspace = new WorkspacePage(page);
    await page.goto(url);
    await expect(workspace.transcript).toBeVisible();
    return workspace;
  }

  items(name: ItemName) {
    return this.transcript.getByRole("article", { name, exact: true });
  }

  button(name: string | RegExp) {
    return this.page.getByRole("button", { name, exact: true });
  }

  link(name: string | RegExp) {
    return this.page.getByRole("link", { name, exact: true });
  }

  async send(message: string) {
    await expect(this.button(/^Model: /)).toBeVisible();
    await this.composer.fill(message);
    await this.composer.press("Enter");
  }

  async chooseFiles(button: string, files: Parameters<FileChooser["setFiles"]>[0]) {
    const [chooser] = await Promise.all([this.page.waitForEvent("filechooser"), this.button(button).click()]);
    await chooser.setFiles(files);
  }

  /** Resolves once the app has heard, which its cursor shows. */
  async startPointing() {
    await this.button("Point at something").click();
    await expect(this.app.locator("body")).toHaveCSS("cursor", "crosshair");
  }

  async chooseFromProjectMenu(name: string) {
    await this.button("Project menu").click();
    await this.page.getByRole("menuitem", { name }).click();
  }

  /** From a menu of choices, whose button is named `menu: choice`. */
  async pick(menu: "Mode" | "Session" | "Showing", choice: string) {
    await this.button(new RegExp(`^${menu}: `)).click();
    await this.page.getByRole("menuitemradio", { name: new RegExp(`^${choice}`) }).click();
    await expect(this.button(`${menu}: ${choice}`)).toBeVisible();
  }

  async chooseFromJobMenu(objective: string, name: string) {
    await this.button("Job history").click();
    const card = this.page.getByRole("dialog").getByRole("article").filter({ hasText: objective });
    await card.getByRole("button", { name: "Job menu" }).click();
    await this.page.getByRole("menuitem", { name, exact: true }).click();
  }

  /** The text of each row that comes from the log. */
  rows() {
    return this.transcript.locator("[data-index]").filter({ hasNot: this.seam });
  }

  /** A headless browser's pages are always visible, so this stands in for switching tabs. */
  setVisibility(state: DocumentVisibilityState) {
    return this.page.evaluate((value) => {
      Object.defineProperty(document, "visibilityState", { value, configurable: true });
      document.dispatchEvent(new Event("visibilitychange"));
    }, state);
  }
}
