import { test as base, expect } from "@playwright/test";
import { ScriptedModel } from "./ScriptedModel";
import { MODEL, START_TIMEOUT_MS, withSiesta, type Siesta } from "./Siesta";
import { Visitor } from "./Visitor";
import { WorkspacePage } from "./WorkspacePage";

interface Fixtures {
  model: ScriptedModel;
  /** Shared between tests, with the scripted model connected, no projects, and the browser signed in. */
  siesta: Siesta;
  /** Started for one test, and untouched. */
  freshSiesta: Siesta;
  /** Started for one test and signed in. A call to the scripted model costs $0.10, and its context is 12,000 tokens. */
  meteredSiesta: Siesta;
  /** Started for one test, with sign-up by invitation. The server's model is the scripted one, at $0.10 a call. */
  teamSiesta: Siesta;
  /** In a browser of their own. */
  guest: Visitor;
  project: Awaited<ReturnType<Siesta["createProject"]>>;
  /** The project's, open in the page. */
  workspace: WorkspacePage;
  failOnPageErrors: void;
}

async function asPricedDefault(model: ScriptedModel) {
  await model.requireNoKey();
  // Only output is priced, so that what a cap lets through does not depend on the size of the prompt.
  return { SIESTA_MODEL: MODEL, SIESTA_MODEL_URL: model.url, SIESTA_MODEL_PRICE: "0/1000" };
}

export const test = base.extend<Fixtures, { sharedSiesta: Siesta }>({
  sharedSiesta: [({}, provide) => withSiesta(provide), { scope: "worker", timeout: START_TIMEOUT_MS }],
  freshSiesta: [({}, provide) => withSiesta(provide), { timeout: START_TIMEOUT_MS }],

  meteredSiesta: [
    async ({ model, context }, provide) => {
      const priced = await asPricedDefault(model);
      return withSiesta(
        async (siesta) => {
          await context.request.get(siesta.signInLink);
          await provide(siesta);
        },
        { ...priced, SIESTA_CONTEXT_TOKENS: "12000" },
      );
    },
    { timeout: START_TIMEOUT_MS },
  ],

  teamSiesta: [
    async ({ model }, provide) => withSiesta(provide, { ...(await asPricedDefault(model)), SIESTA_SIGNUP: "invite" }),
    { timeout: START_TIMEOUT_MS },
  ],

  async guest({ browser }, provide) {
    await using context = await browser.newContext();
    await provide(new Visitor(await context.newPage()));
  },

  async model({}, provide) {
    using model = await ScriptedModel.start();
    await provide(model);
  },

  async siesta({ sharedSiesta, model, context }, provide, testInfo) {
    await sharedSiesta.connect(model);
    await context.request.get(sharedSiesta.signInLink);
    await provide(sharedSiesta);
    if (testInfo.status !== testInfo.expectedStatus)
      await testInfo.attach("server output", { body: sharedSiesta.output });
    await sharedSiesta.deleteProjects();
  },

  project: async ({ siesta }, provide) => provide(await siesta.createProject()),

  async workspace({ page, project }, provide) {
    await provide(await WorkspacePage.open(page, project.url));
  },

  failOnPageErrors: [
    async ({ context }, provide) => {
      const errors: string[] = [];
      // The app in the preview is on another origin, and is sometimes broken on purpose.
      const isSiestas = (url: string) => !/[\da-f]{32}\.(siesta\.)?localhost/.test(url);
      context.on("weberror", (event) => {
        const stack = event.error().stack ?? "";
        if (stack.includes("/assets/") && isSiestas(stack)) errors.push(stack);
      });
      context.on("console", (message) => {
        if (message.text().includes("Content Security Policy") && isSiestas(message.location().url))
          errors.push(message.text());
      });
      await provide();
      expect(errors).toEqual([]);
    },
    { auto: true },
  ],
});

export { expect };
