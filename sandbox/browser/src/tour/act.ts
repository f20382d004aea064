// Uses one control as a visitor would, and says so in words.

import { get } from "node:http";
import { FALLBACK_HEADER } from "../serve/files.ts";
import { clip } from "../text.ts";
import { FILE_ENDING } from "./answers.ts";
import { AppFault } from "./fault.ts";
import { type Aim, aim, aimAtSubmitter, pointOn } from "./in-page/aim.ts";
import { type Control, findControls } from "./in-page/controls.ts";
import { fill, valueFor } from "./in-page/fill.ts";
import type { Tab } from "./tab.ts";

const GAME_KEYS = ["Space", "ArrowRight", "ArrowUp"];
const DOWNLOAD_TIMEOUT_MS = 3_000;

/** Aims at the first of these that a visitor could press now. */
export async function aimAtFirst(tab: Tab, controls: Control[]): Promise<Aim | undefined> {
  if (controls.length === 0 || tab.isAway) return undefined;
  const ids = controls.map(({ id }) => id);
  return (await tab.run(aim, findControls, pointOn, ids)) ?? undefined;
}

/** `record` hears of the step before it is taken, since the page may not survive it, and again with what was typed. */
export async function act(tab: Tab, control: Control, point: Aim, record: (step: string) => void): Promise<void> {
  const { mouse, keyboard } = tab.page;
  const { action } = control;
  record(describeStep(control));
  if (action === "download") return checkDownload(tab.origin, control.value);
  if (action === "follow") tab.network.step = "follow";
  else tab.network.step = action === "press" || action === "play" ? "press" : "submit";

  const typed = action === "follow" ? [] : ((await tab.run(fill, valueFor, control, tab.size.name)) ?? []);
  record(describeStep(control, typed));
  if (action === "choose") return;
  if (action === "type") {
    await tab.ask(keyboard.press("Enter"));
    return;
  }
  if (control.role === "form") {
    const button = await tab.run(aimAtSubmitter, pointOn);
    if (button) await tab.ask(button === "enter" ? keyboard.press("Enter") : mouse.click(button.x, button.y));
    return;
  }
  // Typing may have moved the control.
  const place = typed.length > 0 ? await aimAtFirst(tab, [control]) : point;
  if (place) await tab.ask(mouse.click(place.x, place.y));
  if (action === "play") for (const key of GAME_KEYS) await tab.ask(keyboard.press(key));
}

export function describeStep({ id, action, role, name, value }: Control, typed: string[] = []): string {
  const ordinal = Number(id.slice(id.lastIndexOf("|") + 1));
  const called = (name ? `the ${role} "${name}"` : `an unnamed ${role}`) + (ordinal > 1 ? ` (number ${ordinal})` : "");
  const values = clip(typed.map((text) => `"${text}"`).join(", "), 150);
  const submit = name ? `press "${name}"` : "press Enter";
  switch (action) {
    case "follow":
    case "download":
      return `Follow ${name ? `the link "${name}"` : "the link"} to ${value}`;
    case "press":
      return values ? `Type ${values} beside ${called}, and press it` : `Press ${called}`;
    case "play":
      return `Click the canvas, and press ${GAME_KEYS.join(", ")}`;
    case "type":
      return `Type ${values || "a value"} into ${called}, and press Enter`;
    case "choose":
      return `Choose "${value}" in ${called}`;
    case "submit":
      return `Fill in the form${values && ` (${values})`}, and ${submit}`;
    case "submit empty":
      return `Without filling in the form, ${submit}`;
  }
}

/** A download's request is not the page's, so the file is asked for from here. */
async function checkDownload(origin: string, address: string): Promise<void> {
  const url = new URL(origin + address);
  // What an API gives may depend on who asks.
  if (!FILE_ENDING.test(url.pathname) || url.pathname.startsWith("/api/")) return;
  const isMissing = await new Promise<boolean>((resolve) => {
    get(url, { agent: false, signal: AbortSignal.timeout(DOWNLOAD_TIMEOUT_MS) }, (response) => {
      resolve(response.statusCode === 404 || FALLBACK_HEADER in response.headers);
      response.on("error", () => {}).resume();
    }).on("error", () => resolve(false));
  });
  if (isMissing) throw new AppFault({ message: `The file ${url.pathname} is missing: the server answered 404.` });
}
