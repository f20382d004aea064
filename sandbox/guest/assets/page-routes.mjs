// Serves the page script, and answers its questions.

import { readFileSync } from "node:fs";
import { json } from "node:stream/consumers";
import { findPlace } from "./places.mjs";

export const PAGE_SCRIPT = "/@siesta/page.js";
const MODULES = ["stack-frames.mjs", "page-picker.mjs", "page-sources.mjs", "page-updates.mjs", "page.mjs"];

/**
 * The modules as one classic script, since a module would run only after the page's own scripts. So their top-level
 * names must differ. They are read at once, because the project's commands may empty /tmp.
 */
const SCRIPT = `(() => {"use strict";\n${MODULES.map((name) => readFileSync(new URL(name, import.meta.url), "utf8"))
  .join("\n")
  .replace(/^import .*;$|^export /gm, "")}})();\n`;

/**
 * @param {import("node:http").IncomingMessage} request
 * @param {import("node:http").ServerResponse} response
 * @param {import("./places.mjs").Locator} locate
 * @returns {boolean} Whether the request was the page script's.
 */
export function answerPage(request, response, locate) {
  if (request.url === PAGE_SCRIPT) {
    response.writeHead(200, { "content-type": "text/javascript; charset=utf-8", "cache-control": "no-cache" });
    response.end(SCRIPT);
    return true;
  }
  if (request.url !== "/@siesta/place") return false;
  void json(request)
    .then((question) => findPlace(locate, /** @type {import("./places.mjs").Question} */ (question)))
    .then(
      (place) => response.setHeader("content-type", "application/json").end(JSON.stringify(place)),
      () => response.writeHead(400).end(),
    );
  return true;
}
