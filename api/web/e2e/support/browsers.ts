// Browsers as people have them. Playwright's own settings turn off some of what keeps sites apart.

import { existsSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { delimiter, join } from "node:path";
import { chromium, firefox } from "@playwright/test";

function find(setting: string, names: string[]): string {
  const onPath = (process.env.PATH ?? "").split(delimiter).flatMap((folder) => names.map((name) => join(folder, name)));
  const found = process.env[setting] ?? onPath.find(existsSync);
  if (!found) throw new Error(`${names[0]} is not on PATH. Install it, or set ${setting} to its path.`);
  return found;
}

export const findChromium = () => find("SIESTA_CHROMIUM", ["chromium", "chromium-browser", "google-chrome"]);

export async function launchChromium(profile: string, thirdPartyCookies: "blocked" | "allowed") {
  const preferences = { profile: { cookie_controls_mode: thirdPartyCookies === "blocked" ? 1 : 0 } };
  await mkdir(join(profile, "Default"), { recursive: true });
  await writeFile(join(profile, "Default", "Preferences"), JSON.stringify(preferences));
  // The last such flag wins, which brings back partitioned storage.
  return chromium.launchPersistentContext(profile, { executablePath: findChromium(), args: ["--disable-features="] });
}

/** The system's own, by WebDriver BiDi. */
export function launchFirefox(profile: string) {
  const totalCookieProtection = 5;
  return firefox.launchPersistentContext(profile, {
    channel: "moz-firefox",
    executablePath: find("SIESTA_FIREFOX", ["firefox-esr", "firefox"]),
    firefoxUserPrefs: { "network.cookie.cookieBehavior": totalCookieProtection },
  });
}
