/** The server's limit, in commands/src/names.rs. */
const LONGEST_NAME = 120;

/** A name that the server takes for a project, from that of a file or a folder. */
export function projectNameFrom(fileName: string): string {
  const name = fileName
    .replace(/\.(zip|bundle)$/i, "")
    .replaceAll(/\p{Cc}/gu, " ")
    .trim();
  // The server counts code points.
  const letters = Array.from(name);
  return letters.length <= LONGEST_NAME ? name : `${letters.slice(0, LONGEST_NAME - 1).join("")}…`;
}
