import { defineConfig } from "@playwright/test";
import { findChromium, LEAN_CHROMIUM_ARGS } from "./e2e/support/browsers";
import type { Options } from "./e2e/support/fixtures";

// Names under .test give Siesta and its previews sites of their own, all on loopback.
const launchOptions = { executablePath: findChromium(), args: ["--host-resolver-rules=MAP *.test 127.0.0.1"] };

export default defineConfig<Options>({
  // Each has a Postgres, a Temporal and a Chromium of its own, and two keep two cores busy.
  workers: 2,
  forbidOnly: true,
  reporter: "list",
  // A verification takes seconds, and far longer on a busy machine.
  timeout: 600_000,
  expect: { timeout: 90_000 },
  use: {
    launchOptions,
    viewport: { width: 1440, height: 900 },
    actionTimeout: 90_000,
    screenshot: "only-on-failure",
  },
  projects: [
    {
      name: "e2e",
      testDir: "e2e",
      testMatch: "*.spec.ts",
      fullyParallel: true,
      use: {
        launchOptions: { ...launchOptions, args: [...launchOptions.args, ...LEAN_CHROMIUM_ARGS] },
        // With no graphics card, a spinner has the processor draw the page 60 times a second.
        contextOptions: { reducedMotion: "reduce" },
      },
    },
    { name: "screenshots", testDir: "e2e", testMatch: "*.shots.ts", use: { rendersPages: true } },
    { name: "bench", testDir: "bench", testMatch: "*.bench.ts", workers: 1 },
  ],
});
