// Where the images for a first message outlive their tab. They are too large for localStorage, so IndexedDB has them.

import { createKept, warnNotKept } from "@/composer/kept";

export interface HeldImage {
  file: File;
  src: string;
}

const [DATABASE, TABLE, ROW] = ["siesta", "held images", "home"];

// A sign-out erases this mark with the rest of localStorage, and images without it are deleted as the page loads anew.
const marks = createKept<true>("held-images", "shared");

const answerTo = <Result>(request: IDBRequest<Result>) =>
  new Promise<Result>((resolve, reject) => {
    request.addEventListener("success", () => resolve(request.result));
    request.addEventListener("error", () => reject(request.error ?? new Error("IndexedDB refused.")));
  });

async function inTable<Result>(ask: (table: IDBObjectStore) => IDBRequest<Result>): Promise<Result> {
  const opening = indexedDB.open(DATABASE);
  opening.addEventListener("upgradeneeded", () => opening.result.createObjectStore(TABLE));
  const database = await answerTo(opening);
  try {
    const transaction = database.transaction(TABLE, "readwrite");
    const request = ask(transaction.objectStore(TABLE));
    // A full disk shows only when the transaction ends.
    await new Promise((resolve, reject) => {
      transaction.addEventListener("complete", resolve);
      transaction.addEventListener("abort", () => reject(transaction.error ?? new Error("IndexedDB gave up.")));
    });
    return request.result;
  } finally {
    database.close();
  }
}

export async function loadHeldImages(): Promise<HeldImage[]> {
  try {
    if (marks.get(ROW)) return ((await inTable((table) => table.get(ROW))) as HeldImage[] | undefined) ?? [];
    await inTable((table) => table.clear());
  } catch {
    // Storage that is blocked holds nothing.
  }
  return [];
}

export async function saveHeldImages(images: readonly HeldImage[]) {
  marks.set(ROW, images.length > 0 || undefined);
  await inTable((table) => table.put(images, ROW)).catch(() => images.length > 0 && warnNotKept());
}
