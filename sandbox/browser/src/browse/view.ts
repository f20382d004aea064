// Describes a page as it is now.

import { stripVTControlCharacters } from "node:util";
import type { Page } from "playwright-core";
import { clip, messageOf } from "../text.ts";
import { TIMED_OUT, within } from "../time.ts";
import { savePicture } from "./pictures.ts";

const MAX_TREE_LENGTH = 4_000;
const MAX_LINE_LENGTH = 300;
/** Less than this is only a margin. */
const MAX_UNSEEN_HEIGHT = 80;
const READ_TIMEOUT_MS = 8_000;

export async function describePage(page: Page): Promise<string> {
  try {
    const description = await within(READ_TIMEOUT_MS, read(page));
    if (description === TIMED_OUT)
      return `${page.url()}\nThe page does not respond. Its code may be in an endless loop.`;
    const picture = await page
      .screenshot({ type: "jpeg", quality: 70, timeout: READ_TIMEOUT_MS })
      .catch(() => undefined);
    return `${description}\n${picture ? `Picture (read_file shows it): ${savePicture(picture)}` : "No picture could be taken."}`;
  } catch (error) {
    return `${page.url()}\nThe page could not be read: ${messageOf(error).split("\n")[0]}`;
  }
}

async function read(page: Page): Promise<string> {
  const { title, overlay, width, screenWidth, below } = await page.evaluate(inspectDocument);
  const lines = [`${page.url()} ${JSON.stringify(clip(title, 200))}`];
  // The tree would only repeat the overlay, with the stack of Vite's own code.
  if (overlay) lines.push(`Vite's error overlay:\n${clip(stripVTControlCharacters(overlay), 1_500)}`);
  else lines.push(clipTree(await page.locator("body").first().ariaSnapshot()) || "The page is blank.");
  if (width > screenWidth + 1) lines.push(`It scrolls sideways: ${width} px of content on a ${screenWidth} px screen.`);
  if (below > MAX_UNSEEN_HEIGHT) lines.push(`The page goes on for ${below} px below the picture.`);
  return lines.join("\n");
}

/** This runs in the page. */
function inspectDocument() {
  const overlay = document.querySelector("vite-error-overlay")?.shadowRoot;
  const parts = [".message", ".file", ".frame"].map((part) => overlay?.querySelector(part)?.textContent.trim());
  return {
    title: document.title,
    overlay: parts.filter(Boolean).join("\n"),
    width: document.documentElement.scrollWidth,
    screenWidth: document.documentElement.clientWidth,
    below: Math.round(document.documentElement.scrollHeight - scrollY - innerHeight),
  };
}

/** The end is kept as well as the start, because dialogs and toasts are added there. */
function clipTree(tree: string): string {
  const lines = tree.split("\n").map((line) => clip(line, MAX_LINE_LENGTH));
  if (lines.join("\n").length <= MAX_TREE_LENGTH) return lines.join("\n");
  const start = take(lines, MAX_TREE_LENGTH * 0.75);
  const end = take(lines.toReversed(), MAX_TREE_LENGTH * 0.25).toReversed();
  const gap = `… ${lines.length - start.length - end.length} lines left out; console.log(await locator.ariaSnapshot()) shows a part`;
  return [...start, gap, ...end].join("\n");
}

function take(lines: string[], length: number): string[] {
  let total = 0;
  return lines.filter((line) => (total += line.length + 1) <= length);
}
