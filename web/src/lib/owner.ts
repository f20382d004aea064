// Whose drafts and cursors this browser holds. When that changes they are erased, and the page loads anew, which is
// the one way to be sure that nothing stays in memory.

import type { UserId } from "@/api/generated";

const OWNER = "siesta:owner";
const NOBODYS = ["siesta:theme", "siesta:notifications"];

let tabOwner: UserId | null = null;

function erase(storage: Storage) {
  for (const key of Object.keys(storage))
    if (key.startsWith("siesta:") && !NOBODYS.includes(key)) storage.removeItem(key);
}

function eraseTab() {
  tabOwner = null;
  erase(sessionStorage);
  // A store that changes before the page is gone writes all of itself back.
  addEventListener("pagehide", () => erase(sessionStorage), { once: true });
  // And the Back button may bring this very page back, memory and all.
  addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
}

/** Storage may be full or forbidden, and then holds nothing new. */
function ifStorageAllows<Result>(attempt: () => Result): Result | undefined {
  try {
    return attempt();
  } catch {
    return undefined;
  }
}

/** Never resolves if the page held someone else's things, because it is then loading anew. */
export async function claimBrowser(userId: UserId) {
  const reloading = ifStorageAllows(() => {
    const browserOwner = localStorage.getItem(OWNER) ?? userId;
    const inherited = browserOwner !== userId || (tabOwner ?? userId) !== userId;
    if (browserOwner !== userId) erase(localStorage);
    if (inherited) {
      eraseTab();
      location.reload();
      return true;
    }
    localStorage.setItem(OWNER, userId);
    sessionStorage.setItem(OWNER, userId);
    tabOwner = userId;
    return false;
  });
  if (reloading) await new Promise(() => {});
}

export function leaveBrowser() {
  ifStorageAllows(() => {
    erase(localStorage);
    eraseTab();
  });
  location.replace("/");
}

/** Notices a sign-out or a new user in another tab, or while this page lay in the browser's history. */
export function followOwner() {
  function check() {
    if (tabOwner === null || tabOwner === localStorage.getItem(OWNER)) return;
    eraseTab();
    location.reload();
  }
  tabOwner = ifStorageAllows(() => sessionStorage.getItem(OWNER)) ?? null;
  addEventListener("storage", check);
  addEventListener("pageshow", check);
}
