// Reads positions out of a stack or a compiler's message. It runs in the page and in the launcher.

/** @typedef {import("./places.mjs").Clue} Clue */

/** A position ends a line of a stack. Its path may hold brackets, as a route's does, and spaces. */
const STACK_LINE = /(?:\bat (?:async )?(?:[^(\n]*? \()?|^[^@\n]*?@(?=[\w-]+:\/\/))(.+?):(\d+):(\d+)\)?(?: \{)?$/gm;
const NAMED_POSITION = /((?:\.?\/|\b)[\w@./()[\]+-]+\.(?:[cm]?[jt]sx?|vue|svelte|astro|s?css))(?::| \()(\d+):\d+/g;

/** @param {string} text */
export function withoutColours(text) {
  // oxlint-disable-next-line no-control-regex
  return text.replace(/\u001b\[[\d;]*m/g, "");
}

/** @param {string} url */
function decoded(url) {
  try {
    return decodeURI(url);
  } catch {
    return url;
  }
}

/**
 * @param {string} stack
 * @param {string} [origin] The page's. Another origin's code is not the project's.
 * @returns {Clue[]}
 */
export function framesOf(stack, origin) {
  return [...stack.matchAll(STACK_LINE)].flatMap(
    /** @returns {Clue[]} */
    ([, where, lineText, columnText]) => {
      const [line, column] = [Number(lineText), Number(columnText)];
      if (origin && where.startsWith(`${origin}/`)) return [{ url: decoded(where.slice(origin.length)), line, column }];
      if (/^(webpack|about:|rsc:)|\/\.next\//.test(where))
        return [{ url: where.replace(/^\//, "file:///"), line, column }];
      if (where.startsWith("file://")) return [{ file: decoded(where.slice("file://".length)), line }];
      return /^([\w-]+:|<)/.test(where) ? [] : [{ file: where, line }];
    },
  );
}

/**
 * @param {string} message
 * @returns {Clue[]}
 */
export function positionsIn(message) {
  return [...message.matchAll(NAMED_POSITION)].map(([, file, line]) => ({ file, line: Number(line) }));
}
