import { defineConfig } from "@playwright/test";
import { findChromium } from "./e2e/support/browsers";

export default defineConfig({
  workers: 1,
  forbidOnly: true,
  reporter: "list",
  // A verification takes seconds, and far longer on a busy machine.
  timeout: 600_000,
  expect: { timeout: 90_000 },
  use: {
    // Names under .test give Siesta and its previews sites of their own, all on loopback.
    launchOptions: { executablePath: findChromium(), args: ["--host-resolver-rules=MAP *.test 127.0.0.1"] },
    viewport: { width: 1440, height: 900 },
    actionTimeout: 90_000,
    screenshot: "only-on-failure",
  },
  projects: [
    { name: "e2e", testDir: "e2e", testMatch: "*.spec.ts" },
    { name: "screenshots", testDir: "e2e", testMatch: "*.shots.ts" },
    { name: "bench", testDir: "bench", testMatch: "*.bench.ts" },
  ],
});
