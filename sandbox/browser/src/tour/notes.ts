// What the tour keeps of the pages that it sees at one size: pictures and advice.

import { mkdirSync, writeFileSync } from "node:fs";
import path from "node:path";
import { unescape } from "node:querystring";
import type { Tried } from "../protocol.ts";
import { clip } from "../text.ts";
import { TIMED_OUT, within } from "../time.ts";
import { audit } from "./audit.ts";
import { MAX_AUDITS, MAX_PICTURES } from "./bounds.ts";
import type { View } from "./in-page/look.ts";
import { pageOf } from "./plan.ts";
import type { Tab } from "./tab.ts";

const PICTURE_QUALITY = 70;
const PICTURE_TIMEOUT_MS = 10_000;
/** A tab that hangs or has crashed may give no picture. */
export const FAILURE_PICTURE_TIMEOUT_MS = 3_000;
const NOT_FOUND = /^(404\b|(page )?not found$)/i;

/** Gives the file's name. A picture is never worth a verdict, so this does not throw. */
export async function takePicture(
  tab: Tab,
  folder: string,
  name: string,
  timeout: number,
): Promise<string | undefined> {
  try {
    const options = { type: "jpeg", quality: PICTURE_QUALITY, caret: "initial", timeout } as const;
    const picture = await within(timeout, tab.page.screenshot(options));
    if (picture === TIMED_OUT) return undefined;
    mkdirSync(folder, { recursive: true });
    writeFileSync(path.join(folder, name), picture);
    return name;
  } catch {
    return undefined;
  }
}

export class Notes {
  readonly tried: Tried[] = [];
  /** By subject, so that each is said once. */
  readonly advice = new Map<string, string>();
  readonly #folder: string;
  readonly #pictured = new Set<string>();

  constructor(folder: string) {
    this.#folder = folder;
  }

  advise(subject: string, sentence: string): void {
    if (!this.advice.has(subject)) this.advice.set(subject, sentence);
  }

  async onNewPage(tab: Tab, view: View, isFront: boolean): Promise<void> {
    const isPhone = tab.size.name === "phone";
    const name = nameOf(view, isFront);
    if (!isFront && NOT_FOUND.test(view.heading))
      this.advise(`missing ${name}`, `The app leads to ${name}, which says "${view.heading}".`);

    // The phone's front page has one of the places, and the desktop's pages have the rest.
    const isWanted = isFront || (!isPhone && view.isHtml && this.tried.length < MAX_PICTURES - 1);
    if (!isWanted || this.#pictured.has(pageOf(view.address))) return;
    this.#pictured.add(pageOf(view.address));
    const file = `tour-${tab.size.name}-${this.tried.length + 1}.jpg`;
    const picture = await takePicture(tab, this.#folder, file, PICTURE_TIMEOUT_MS);
    const title = titleOf(view, isFront) + (isPhone ? ", on a phone" : "");
    this.tried.push({ title, outcome: "passed", ...(picture && { picture }) });

    if (isPhone || this.tried.length > MAX_AUDITS) return;
    for (const { rule, help, html, count } of await audit(tab)) {
      const place = clip(html.replace(/\s+/g, " "), 100) + (count > 1 ? ` and ${count - 1} more` : "");
      this.advise(rule, `${help} (${rule}), on ${name}: ${place}.`);
    }
  }

  onView(tab: Tab, view: View, isFront: boolean): void {
    if (!view.scrollsSideways || !view.isHtml) return;
    const { name, width } = tab.size;
    const subject = `sideways ${name} ${isFront}`;
    this.advise(subject, `At ${name} size (${width} pixels wide), ${nameOf(view, isFront)} scrolls sideways.`);
  }
}

/** An app may send a new visitor to its sign-in form, so that the tour reaches / only later. */
function titleOf(view: View, isFront: boolean): string {
  if (isFront) return "The front page";
  return view.address === "/" ? "The front page, on a later visit" : nameOf(view, isFront);
}

function nameOf({ address }: View, isFront: boolean): string {
  return isFront ? "the front page" : clip(unescape(address), 60);
}
