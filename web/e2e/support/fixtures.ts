import { test as base, expect } from "@playwright/test";
import { ScriptedModel } from "./ScriptedModel";
import { withServices, type Services } from "./Services";
import { MODEL, withSiesta as withPlainSiesta, type Siesta } from "./Siesta";
import { START_TIMEOUT_MS } from "./SiestaProcess";
import { Visitor } from "./Visitor";
import { WorkspacePage } from "./WorkspacePage";

export interface Options {
  /** Whether a verification draws the page. That starts a Chromium each time, so only tests that need it ask. */
  rendersPages: boolean;
}

interface WorkerFixtures {
  services: Services;
  sharedSiesta: Siesta;
}

interface Fixtures {
  model: ScriptedModel;
  /** Starts one with these settings, on the worker's Postgres and Temporal. */
  withSiesta: Services["withSiesta"];
  /** With the scripted model connected, no projects, and the browser signed in. Shared, unless it renders pages. */
  siesta: Siesta;
  /** Started for one test as a newcomer would start it: with no settings, and a Postgres and Temporal of its own. */
  plainSiesta: Siesta;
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

const NO_RENDER_CHECK = { SIESTA_CHROMIUM: "none" };

async function asPricedDefault(model: ScriptedModel) {
  await model.requireNoKey();
  // Only output is priced, so that what a cap lets through does not depend on the size of the prompt.
  return { SIESTA_MODEL: MODEL, SIESTA_MODEL_URL: model.url, SIESTA_MODEL_PRICE: "0/1000" };
}

export const test = base.extend<Options & Fixtures, WorkerFixtures>({
  rendersPages: [false, { option: true }],

  services: [({}, provide) => withServices(provide), { scope: "worker", timeout: START_TIMEOUT_MS }],
  sharedSiesta: [
    ({ services }, provide) => services.withSiesta(provide, NO_RENDER_CHECK),
    { scope: "worker", timeout: START_TIMEOUT_MS },
  ],

  withSiesta: ({ services, rendersPages }, provide) =>
    provide((run, settings, port) =>
      services.withSiesta(run, rendersPages ? settings : { ...NO_RENDER_CHECK, ...settings }, port),
    ),

  plainSiesta: [({}, provide) => withPlainSiesta(provide), { timeout: START_TIMEOUT_MS }],
  freshSiesta: ({ withSiesta }, provide) => withSiesta(provide),

  async meteredSiesta({ withSiesta, model, context }, provide) {
    const settings = { ...(await asPricedDefault(model)), SIESTA_CONTEXT_TOKENS: "12000" };
    await withSiesta(async (siesta) => {
      await context.request.get(siesta.signInLink);
      await provide(siesta);
    }, settings);
  },

  async teamSiesta({ withSiesta, model }, provide) {
    await withSiesta(provide, { ...(await asPricedDefault(model)), SIESTA_SIGNUP: "invite" });
  },

  async guest({ browser }, provide) {
    await using context = await browser.newContext();
    await provide(new Visitor(await context.newPage()));
  },

  async model({}, provide) {
    using model = await ScriptedModel.start();
    await provide(model);
  },

  async siesta({ sharedSiesta, withSiesta, rendersPages, model, context }, provide, testInfo) {
    async function lend(siesta: Siesta) {
      await siesta.connect(model);
      await context.request.get(siesta.signInLink);
      await provide(siesta);
      if (testInfo.status !== testInfo.expectedStatus) await testInfo.attach("server output", { body: siesta.output });
      await siesta.deleteProjects();
    }
    await (rendersPages ? withSiesta(lend) : lend(sharedSiesta));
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
