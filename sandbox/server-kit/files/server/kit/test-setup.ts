// Gives each of the server's test files an empty DATA_DIR, and a folder in place of a mail server.

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll } from "vitest";

const folder = mkdtempSync(path.join(tmpdir(), "server-test-"));
process.env.DATA_DIR = path.join(folder, "data");
process.env.MAIL_OUTBOX = path.join(folder, "outbox");
process.env.SMTP_URL = pathToFileURL(process.env.MAIL_OUTBOX).href;
process.env.TASK_TOKEN = "test";

afterAll(() => rmSync(folder, { recursive: true, force: true }));
