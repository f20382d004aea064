// The settings that the server takes from its environment. README.md describes them.

/// <reference types="node" />

import path from "node:path";

const { env } = process;

export const PORT = Number(env.PORT || 3000);
export const HOST = env.HOST || "0.0.0.0";
export const DATA_DIR = path.resolve(env.DATA_DIR || "data");
export const APP_URL = env.APP_URL || `http://localhost:${PORT}`;
export const APP_LINK = env.APP_LINK || APP_URL;
export const BEHIND_PROXY = env.BEHIND_PROXY === "1";
export const SMTP_URL = env.SMTP_URL;
export const MAIL_FROM = env.MAIL_FROM || "no-reply@localhost";
export const TASK_TOKEN = env.TASK_TOKEN;
