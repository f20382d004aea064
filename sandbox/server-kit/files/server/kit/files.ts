// Writing files that outlive a crash or a power cut.

import { randomUUID } from "node:crypto";
import { mkdir, open, rename, rm, writeFile } from "node:fs/promises";
import path from "node:path";

/** A reader finds the old content or the new, and never a part. */
export async function writeDurably(file: string, content: string | Uint8Array): Promise<void> {
  const folder = path.dirname(file);
  const draft = path.join(folder, `.${randomUUID()}.tmp`);
  await mkdir(folder, { recursive: true });
  try {
    await writeFile(draft, content, { mode: 0o600, flush: true });
    await rename(draft, file);
  } finally {
    await rm(draft, { force: true });
  }
  const handle = await open(folder);
  try {
    // Windows cannot flush a folder.
    if (process.platform !== "win32") await handle.sync();
  } finally {
    await handle.close();
  }
}
