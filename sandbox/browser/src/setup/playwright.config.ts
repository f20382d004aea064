import { defineConfig } from "@playwright/test";

// APP_URL names a copy of the app that is already running. Without it, the app is built and served for the run.
const { APP_URL, CHROMIUM } = process.env;
const port = 4183;

// Playwright sets FORCE_COLOR for its own processes, each of which would warn that the two disagree.
delete process.env.NO_COLOR;

export default defineConfig({
  testDir: "e2e",
  testMatch: "**/*.@(e2e|spec|test).?(c|m)[jt]s?(x)",
  outputDir: "node_modules/.cache/e2e",
  reporter: "dot",
  // Flows that ran side by side would see each other's data in an app with a server.
  workers: 1,
  timeout: 30_000,
  expect: { timeout: 8_000 },
  use: {
    baseURL: APP_URL || `http://localhost:${port}`,
    actionTimeout: 8_000,
    screenshot: "only-on-failure",
    launchOptions: { executablePath: CHROMIUM || undefined },
  },
  webServer: APP_URL
    ? undefined
    : { command: `npm run build && npx vite preview --port ${port} --strictPort`, port, timeout: 120_000 },
});
