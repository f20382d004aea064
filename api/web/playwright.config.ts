import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { defineConfig } from "@playwright/test";

function findChromium(): string {
  const names = ["chromium", "chromium-browser", "google-chrome"];
  const onPath = (process.env.PATH ?? "").split(delimiter).flatMap((folder) => names.map((name) => join(folder, name)));
  const found = process.env.SIESTA_CHROMIUM ?? onPath.find(existsSync);
  if (!found) throw new Error("Chromium is not on PATH. Install it, or set SIESTA_CHROMIUM to its path.");
  return found;
}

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
