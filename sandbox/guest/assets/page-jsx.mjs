// Runs in the page, in place of React's JSX runtime, to note where each element was written.
// React's own note is of an element's first render only, so it is wrong after every hot update.

/// <reference path="./hot.d.ts" />
// @ts-expect-error The project's React, which Vite resolves.
import * as runtime from "react/jsx-dev-runtime";

/** @type {WeakMap<object, Error> | undefined} The page script makes this, in a frame only. */
const originOfProps = Reflect.get(globalThis, Symbol.for("siesta.origins"));
/** @type {Map<string, Error>} One for each position, because taking a stack is slow. */
const origins = new Map();
import.meta.hot?.on("vite:afterUpdate", () => origins.clear());

/** @param {[unknown, unknown, unknown, boolean, { fileName: string, lineNumber: number, columnNumber: number }?]} args */
function notingJsxDEV(...args) {
  const element = runtime.jsxDEV(...args);
  const source = args[4];
  if (source && element.props) {
    // Only a key: unlike a stack, it is not mapped back through the plugins that ran before the JSX was compiled.
    const position = `${source.fileName}:${source.lineNumber}:${source.columnNumber}`;
    const origin = origins.get(position) ?? new Error();
    origins.set(position, origin);
    originOfProps?.set(element.props, origin);
  }
  return element;
}

export const Fragment = runtime.Fragment;
export const jsxDEV = originOfProps ? notingJsxDEV : runtime.jsxDEV;
