import { Zip, ZipDeflate } from "fflate";
import { checkImportSize } from "./limit";

// More would need Zip64, which fflate does not write.
const MOST_FILES = 65_535;
// Tools fill these, often past the limit. The command line has the same list.
const CACHES = new Set(["node_modules", ".next", ".nuxt", ".svelte-kit", ".turbo", ".venv", ".vite"]);

/** Takes the files of a folder picker, whose paths all begin with the folder's name. */
export async function zipFolder(files: File[]): Promise<{ name: string; zip: Blob }> {
  const name = files[0]?.webkitRelativePath.split("/")[0] ?? "";
  const kept = files
    .map((file) => ({ file, parts: file.webkitRelativePath.split("/").slice(1) }))
    .filter(({ parts }) => !parts.some((part) => CACHES.has(part)));
  if (kept.length > MOST_FILES) throw new Error(`${name} has too many files. Import a git bundle of it.`);

  const chunks: BlobPart[] = [];
  let bytes = 0;
  const zip = new Zip((error, chunk) => {
    if (error) throw error;
    chunks.push(chunk as Uint8Array<ArrayBuffer>);
    bytes += chunk.length;
  });
  for (const { file, parts } of kept) {
    // The content security policy allows none of fflate's workers, so the page breathes between chunks instead.
    const entry = new ZipDeflate(parts.join("/"), { level: 1 });
    zip.add(entry);
    const reader = file.stream().getReader();
    for (let next = await reader.read(); !next.done; next = await reader.read()) {
      entry.push(next.value);
      checkImportSize(name, bytes);
    }
    entry.push(new Uint8Array(), true);
  }
  zip.end();
  return { name, zip: new Blob(chunks) };
}
