// The system's browsers, as people have them. Puppeteer starts these, because Playwright cannot drive Firefox ESR, and
// turns off some of what keeps sites apart in Chromium.

import { existsSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { delimiter, join } from "node:path";
import { launch } from "puppeteer-core";
import { ADDRESS_BAR_POPUPS, PLAYWRIGHT_DISABLES } from "../../../sandbox/browser/src/features";

function find(setting: string, names: string[]): string {
  const onPath = (process.env.PATH ?? "").split(delimiter).flatMap((folder) => names.map((name) => join(folder, name)));
  const found = process.env[setting] ?? onPath.find(existsSync);
  if (!found) throw new Error(`${names[0]} is not on PATH. Install it, or set ${setting} to its path.`);
  return found;
}

export const findChromium = () => find("SIESTA_CHROMIUM", ["chromium", "chromium-browser", "google-chrome"]);

/** For the Chromium that Playwright starts. They leave out work that no test sees. */
export const LEAN_CHROMIUM_ARGS = [
  "--disable-gpu",
  `--disable-features=${[...PLAYWRIGHT_DISABLES, ...ADDRESS_BAR_POPUPS, "SpareRendererForSitePerProcess"].join()}`,
];

const defaultViewport = { width: 1440, height: 900 };

export async function launchChromium(userDataDir: string, thirdPartyCookies: "blocked" | "allowed") {
  const preferences = { profile: { cookie_controls_mode: thirdPartyCookies === "blocked" ? 1 : 0 } };
  await mkdir(join(userDataDir, "Default"), { recursive: true });
  await writeFile(join(userDataDir, "Default", "Preferences"), JSON.stringify(preferences));
  const args = ["--no-sandbox", "--disable-gpu", `--disable-features=${ADDRESS_BAR_POPUPS.join()}`];
  return launch({ executablePath: findChromium(), userDataDir, defaultViewport, args, timeout: 0 });
}

export function launchFirefox(userDataDir: string) {
  const totalCookieProtection = 5;
  return launch({
    browser: "firefox",
    executablePath: find("SIESTA_FIREFOX", ["firefox-esr", "firefox"]),
    userDataDir,
    defaultViewport,
    timeout: 0,
    // With this variable Firefox takes the address below, and so asks Mozilla for no settings.
    env: { ...process.env, MOZ_REMOTE_SETTINGS_DEVTOOLS: "1" },
    extraPrefsFirefox: {
      "network.cookie.cookieBehavior": totalCookieProtection,
      "services.settings.server": "data:,#remote-settings-dummy/v1",
    },
  });
}
