// From what a page did to a verdict, in words for the model that repairs it.

import { readFileSync } from "node:fs";
import { stripVTControlCharacters } from "node:util";
import { clip, failed, MAX_PROBLEMS } from "./report.mjs";

/**
 * @import { Exception } from "./exceptions.mjs"
 * @import { Overlay, View } from "./look.mjs"
 * @import { Load, Page, Place } from "./page.mjs"
 * @import { Verdict } from "./report.mjs"
 */

export const DRAW_WAIT_MS = 5_000;
const MAX_PLACES = 4;
/** How fetch, axios, media elements and `onerror = reject` report a host that cannot be reached. */
const NETWORK_ERROR = /Failed to fetch|Network ?Error|no supported source|^Uncaught \(in promise\) (Progress)?Event$/i;

/** @param {Place} place */
function describePlace({ file, line, column, source }) {
  const text = source?.split(/\r?\n/)[line - 1]?.trim();
  return `  at ${file}:${line}:${column}${text ? `\n    ${line} | ${clip(text, 300)}` : ""}`;
}

/**
 * Lists the frames in the project's own source, or the top frame if there are none.
 * @param {Page} page
 * @param {Exception} exception
 */
export function describeException(page, { message, frames }) {
  const served = frames.filter(({ url }) => url.startsWith(`${page.url.origin}/`));
  const own = served.filter(({ url }) => !/^\/@|\/node_modules\//.test(new URL(url).pathname));
  const places = (own.length > 0 ? own : served.slice(0, 1)).slice(0, 20).map((frame) => page.placeOf(frame));
  const distinct = places.filter(
    (place, index) => index === places.findIndex(({ file, line }) => file === place.file && line === place.line),
  );
  return [message, ...distinct.slice(0, MAX_PLACES).map(describePlace)].join("\n");
}

/** @param {Overlay} overlay */
function describeOverlay({ message, file, frame }) {
  const heading = `Vite could not compile the app: ${clip(stripVTControlCharacters(message), 2000)}`;
  const [, absolutePath, line, column] = file.match(/^(.*?)(?::(\d+):(\d+))?$/s) ?? [];
  const shownPath = absolutePath.replace(`${process.cwd()}/`, "");
  if (line) {
    try {
      // Vite's position is in the file as written, but its excerpt may be of the compiled code.
      const source = readFileSync(absolutePath, "utf8");
      return `${heading}\n${describePlace({ file: shownPath, line: Number(line), column: Number(column), source })}`;
    } catch {
      // A virtual module has only the excerpt.
    }
  }
  return [heading, shownPath && `  in ${shownPath}`, clip(frame, 1000)].filter(Boolean).join("\n");
}

/**
 * The exceptions that the sandbox's lack of a network does not explain.
 * @param {Load} load
 */
export function ownExceptions({ exceptions, unreachableHosts, missesOutsideScript }) {
  return exceptions.filter(({ message }) => {
    if (unreachableHosts.size > 0 && NETWORK_ERROR.test(message)) return false;
    return !(missesOutsideScript && /ReferenceError: \S+ is not defined/.test(message));
  });
}

/**
 * @param {Page} page
 * @param {View} view
 * @returns {Verdict}
 */
export function judge(page, { drawn, overlay }) {
  const { load } = page;
  if (overlay) return failed(describeOverlay(overlay));
  if (page.documentStatus >= 400) return failed(`The dev server answered ${page.documentStatus} for the page.`);
  if (load.unreachableUrl) return failed(`The page at ${load.unreachableUrl} could not be reached.`);

  const problems = [
    ...load.refusedModules.map(
      (module) => `The module ${module.path} did not load${module.status ? ` (HTTP ${module.status})` : ""}.`,
    ),
    // With nothing drawn, even an excusable exception may be the cause.
    ...(drawn ? ownExceptions(load) : load.exceptions).map((exception) => describeException(page, exception)),
  ];
  if (!drawn) {
    problems.push(
      problems.length > 0
        ? "The page is blank."
        : [
            `The page is blank: ${DRAW_WAIT_MS / 1000} seconds after loading it shows no text, image or control.`,
            "Check that the root component is mounted, returns content and is not hidden.",
            ...load.consoleErrors.map((text) => `console.error: ${text}`),
          ].join("\n"),
    );
  }

  const hosts = [...load.unreachableHosts].slice(0, MAX_PROBLEMS).join(", ");
  const notes = hosts ? [`This check has no network, so it did not reach ${hosts}. The app must draw without it.`] : [];
  if (problems.length > 0) return failed([...[...new Set(problems)].slice(0, MAX_PROBLEMS), ...notes].join("\n\n"));
  return { outcome: "passed", output: `The page rendered.${hosts && ` Not reachable from this check: ${hosts}.`}` };
}
