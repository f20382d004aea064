// Between a file's bytes and the editor's text, so that saving changes only what was typed.

export const LARGEST_EDIT_BYTES = 256 * 1024;

/** `null` if it is too large to save, or is not UTF-8 and so would be damaged. A byte order mark is kept. */
export function editableText(bytes: Uint8Array): string | null {
  if (bytes.length > LARGEST_EDIT_BYTES || bytes.includes(0)) return null;
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    return null;
  }
}

/** The editor ends every line with LF. */
export const withLineEnds = (text: string, crlf: boolean) => (crlf ? text.replace(/\r?\n/g, "\r\n") : text);
