const LARGEST_BYTES = 100_000_000;

/** Checked here too, so that nobody waits for an upload that will be refused. */
export function checkImportSize(name: string, bytes: number) {
  if (bytes > LARGEST_BYTES) throw new Error(`${name} is over ${LARGEST_BYTES / 1e6} MB, the limit for an import.`);
}
