// Keeps the latest pictures. A number is never used twice, so one that was printed earlier cannot show something else.

import { mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";

const MAX_KEPT = 50;
const FOLDER = path.join(tmpdir(), "browse");
const LAST = path.join(FOLDER, "last.jpg");

/** Otherwise a run that fails before its first picture would seem to have taken an earlier run's. */
export function forgetLastPicture(): void {
  rmSync(LAST, { force: true });
}

export function savePicture(jpeg: Buffer): string {
  const fileOf = (number: number) => path.join(FOLDER, `${number}.jpg`);
  mkdirSync(FOLDER, { recursive: true });
  for (;;) {
    const numbers = readdirSync(FOLDER).flatMap((name) => (/^\d+\.jpg$/.test(name) ? [parseInt(name, 10)] : []));
    const next = Math.max(0, ...numbers) + 1;
    try {
      writeFileSync(fileOf(next), jpeg, { flag: "wx" });
    } catch (error) {
      // Another run has just taken this number.
      if ((error as NodeJS.ErrnoException).code === "EEXIST") continue;
      throw error;
    }
    for (const old of numbers.filter((number) => number <= next - MAX_KEPT)) rmSync(fileOf(old), { force: true });
    // A model can name this one in the reply that takes it, which saves a call.
    writeFileSync(LAST, jpeg);
    return fileOf(next);
  }
}
