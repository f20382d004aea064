// What the API says of a published app, for screens that are drawn from a written log.

import type { Page } from "@playwright/test";
import type { LiveApp, Site, SiteSettings } from "@/api/generated";
import { LogWriter } from "@/testing/LogWriter";

const URL = "http://0123456789abcdef0123456789abcdef.localhost:7878/";

export const SETTINGS: SiteSettings = {
  url: URL,
  access: "link",
  name: null,
  domain: null,
  namePattern: "http://NAME.localhost:7878/",
  isLocal: true,
  networkAddress: "192.168.1.5",
};

export const LIVE_APP: LiveApp = {
  isAwake: false,
  trouble: null,
  dataBytes: 1_240_000,
  dataFiles: 3,
  maxDataBytes: 1_000_000_000,
  hasAdminLink: true,
  canSendMail: false,
  hosts: ["api.example.com"],
  tasks: [{ name: "reminders", cron: "0 8 * * *", timezone: "Europe/Paris" }],
  held: null,
  earliestData: "2026-01-01T09:00:00Z",
  backups: [
    { at: "2026-01-02T11:30:00Z", isBeforeRestore: true },
    { at: "2026-01-02T09:00:00Z", isBeforeRestore: false },
  ],
};

/** A session with two checkpoints, each released. The later one is served. */
export function publishedTwice({ hasServer }: { hasServer: boolean }) {
  const writer = new LogWriter().verifiedJob("A booking page for my yoga classes").verifiedJob("Add a waiting list");
  const releases = [...writer.fold().jobs.firstCheckpoints().keys()]
    .map((commitSha, day) => ({
      releaseId: `release-${day}`,
      commitSha,
      createdAt: `2026-01-0${day + 1}T09:00:00Z`,
      hasServer,
    }))
    .toReversed();
  const site: Site = { url: URL, releaseId: "release-1", releases, valuesChangedAt: null };
  return { writer, site };
}

/** Each key is a path under the project, and its value is read at each request. */
export async function answerForProject(page: Page, replies: Record<string, object>) {
  for (const path of Object.keys(replies))
    await page.route(
      ({ pathname }) => pathname === `/api/projects/project/${path}`,
      (route) => route.fulfill({ json: replies[path] }),
    );
}
