// What the page shows. Runs in the page.

import type { isDrawn } from "../../drawn.ts";
import type { Control, findControls } from "./controls.ts";

export interface View {
  url: string;
  /** The path, with the query and a hash that is a route. */
  address: string;
  isParsed: boolean;
  isDrawn: boolean;
  /** Whether elements came or went while this look was taken. */
  isChanging: boolean;
  /** The page has its menus, and nothing at all between them. */
  isEmptyFrame: boolean;
  isHtml: boolean;
  scrollsSideways: boolean;
  text: string;
  heading: string;
  controls: Control[];
  /** What Vite's dev server says that it could not compile. */
  overlay: string | null;
}

export async function look(drawn: typeof isDrawn, find: typeof findControls): Promise<View> {
  const MAX_TEXT_LENGTH = 5_000;
  const before = siestaProbe.mutations;
  await Promise.race([new Promise(requestAnimationFrame), siestaProbe.sleep(100)]);
  // A transition is taken to its end, so that nothing waits for it and nothing is seen half way.
  for (const animation of document.getAnimations()) {
    const end = animation.effect?.getComputedTiming().endTime;
    if (typeof end === "number" && end <= 2_000 && animation.playState === "running" && animation.playbackRate) {
      animation.finish();
    }
  }
  const isDrawn = await drawn();

  const root = document.documentElement;
  const main = document.querySelector("main");
  const isBesideFrame = (element: Element) =>
    element.childElementCount === 0 &&
    !element.closest("nav, header, footer, aside, a") &&
    element.checkVisibility() &&
    (element.textContent.trim() || element.matches("img, canvas, video, iframe, input, textarea"));
  const isMainEmpty = main !== null && main.childElementCount === 0 && !main.textContent.trim() && !main.shadowRoot;
  const overlay = document.querySelector("vite-error-overlay")?.shadowRoot;
  const overlayParts = [".message-body", ".file", ".frame"].map((part) => overlay?.querySelector(part)?.textContent);
  const isAnchor = document.getElementById(location.hash.slice(1)) !== null;
  return {
    url: location.href,
    address: location.pathname + location.search + (isAnchor || location.hash === "#/" ? "" : location.hash),
    isParsed: document.readyState !== "loading",
    isDrawn,
    isChanging: siestaProbe.mutations !== before,
    isEmptyFrame: isMainEmpty && ![...document.querySelectorAll("body *")].some(isBesideFrame),
    isHtml: document.contentType.includes("html"),
    scrollsSideways:
      root !== null &&
      root.scrollWidth > root.clientWidth + 1 &&
      ![root, document.body ?? root].some((element) => /hidden|clip/.test(getComputedStyle(element).overflowX)),
    text: document.body?.innerText.slice(0, MAX_TEXT_LENGTH) ?? "",
    heading: document.querySelector("main h1, h1, h2")?.textContent.trim().slice(0, 100) ?? "",
    controls: find().map(({ control }) => control),
    overlay: overlay ? overlayParts.join("\n").trim() : null,
  };
}

/** Waits for the app's timers that are due within `ms`, and says whether there were any. */
export async function awaitTimers(ms: number): Promise<boolean> {
  const deadline = performance.now() + ms;
  const due = [...siestaProbe.timers].filter(([, time]) => time <= deadline).map(([id]) => id);
  while (due.some((id) => siestaProbe.timers.has(id))) await siestaProbe.sleep(20);
  return due.length > 0;
}

/** What the next load would find in the browser. Null stands for a database, which is not read. */
export async function storedState(): Promise<string | null> {
  if ((await indexedDB.databases()).length > 0) return null;
  return [localStorage, sessionStorage].flatMap((storage) => Object.entries(storage)).join() + document.cookie;
}
