import { rmSync } from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { defineConfig } from "@playwright/test";

// APP_URL names a copy of the app that is already running, and DATA_DIR and MAIL_OUTBOX then have to be that copy's.
// Without it, the app is built and started for the run, with empty data and a folder in place of a mail server.
const { APP_URL, CHROMIUM, TEST_WORKER_INDEX } = process.env;
const port = 4183;
const url = APP_URL || `http://127.0.0.1:${port}`;

if (!APP_URL) {
  const scratch = path.resolve("node_modules/.cache/e2e-app");
  // Each worker reads this file again, while the app is running.
  if (TEST_WORKER_INDEX === undefined) rmSync(scratch, { recursive: true, force: true });
  process.env.DATA_DIR = path.join(scratch, "data");
  process.env.MAIL_OUTBOX = path.join(scratch, "outbox");
  process.env.SMTP_URL = pathToFileURL(process.env.MAIL_OUTBOX).href;
  process.env.TASK_TOKEN = "e2e";
}

// Playwright sets FORCE_COLOR for its own processes, each of which would warn that the two disagree.
delete process.env.NO_COLOR;

export default defineConfig({
  testDir: "e2e",
  testMatch: "**/*.@(e2e|spec|test).?(c|m)[jt]s?(x)",
  outputDir: "node_modules/.cache/e2e",
  reporter: "dot",
  // Flows that ran side by side would race for the admin link.
  workers: 1,
  timeout: 30_000,
  expect: { timeout: 8_000 },
  use: {
    baseURL: url,
    actionTimeout: 8_000,
    screenshot: "only-on-failure",
    launchOptions: { executablePath: CHROMIUM || undefined },
  },
  webServer: APP_URL
    ? undefined
    : {
        command: "npm run -s build && npm start -s",
        env: { PORT: String(port), HOST: "127.0.0.1", APP_URL: url, APP_LINK: url },
        port,
        timeout: 120_000,
      },
});
