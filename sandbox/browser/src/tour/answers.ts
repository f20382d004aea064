// Which answers from the app's own origin show that the app is broken.

import type { Serving } from "../protocol.ts";
import type { Problem } from "./fault.ts";
import { TYPED_MARK } from "./in-page/fill.ts";

const FILE_NAMES: Record<string, string> = {
  image: "image",
  script: "script",
  stylesheet: "stylesheet",
  font: "font",
  media: "audio or video file",
};
export const DATA_REQUESTS = ["fetch", "xhr", "eventsource"];
/** Statistics and the like, which a hosting service adds at these paths. */
const HOSTS_OWN_SCRIPT = /^\/(_vercel|\.netlify|cdn-cgi|~flock|__)/;
const ICON = /(^|\/)(favicon|apple-touch-icon)[^/]*$/;
/** No route ends like this, although one may have a dot in it. */
export const FILE_ENDING = /\.(html?|pdf|csv|zip|txt|ics|docx?|xlsx?|png|jpe?g|gif|webp|svg|mp[34])$/i;
const NO_SERVER =
  "The app is published as static files, so it has no server to answer that. " +
  "Keep the data in the browser, or ship it in public/. An app with a server needs a `start` script in package.json.";

export interface Answer {
  method: string;
  /** Playwright's resource type. */
  type: string;
  path: string;
  query: string;
  status: number;
  isHtml: boolean;
  /** The static server had no such file, and answered with the front page. */
  isFallback: boolean;
  asksForHtml: boolean;
}

export interface Situation {
  serving: Serving["kind"];
  /** What the tour last did. */
  step: "open" | "reload" | "follow" | "submit" | "press";
  /** Whether the path has been served before, so that a 404 is for something that the tour has deleted. */
  wasServed: boolean;
  /** Whether the path is one that the app shows or links to as a page. */
  isPage: boolean;
}

export function problemWith(answer: Answer, situation: Situation): Problem | undefined {
  const { method, type, path, status } = answer;
  if (ICON.test(path)) return undefined;
  if (status >= 500) return { message: `The app's server answered ${status} to ${method} ${path}.`, isOfServer: true };
  if (status === 405 && situation.serving === "files" && (type === "document" || DATA_REQUESTS.includes(type))) {
    return { message: `${method} ${path} was answered with 405. ${NO_SERVER}` };
  }
  if (TYPED_MARK.test(path + answer.query) && !DATA_REQUESTS.includes(type)) return undefined;

  if (DATA_REQUESTS.includes(type)) {
    const message = missingData(answer, situation);
    return message ? { message } : undefined;
  }
  const message = type === "document" ? missingPage(answer, situation) : missingFile(answer, situation);
  if (!message) return undefined;
  return isFlaw(answer, situation) ? { message, flaw: message } : { message };
}

/** An app works without a picture or with a dead link, but not without its front page or its own code. */
function isFlaw({ type, path }: Answer, { step }: Situation): boolean {
  if (type === "document") return step !== "open" && step !== "reload";
  return type !== "script" || HOSTS_OWN_SCRIPT.test(path);
}

function missingFile({ type, path, status, isHtml }: Answer, { wasServed }: Situation): string | undefined {
  const name = FILE_NAMES[type];
  if (!name || wasServed || !(status === 404 || (status === 200 && isHtml))) return undefined;
  const hint = path.startsWith("/src/")
    ? "A build has no /src/. Import the file, or move it to public/."
    : "Add the file (one in public/ is served from /), or correct the address.";
  return `The ${name} ${path} is missing: the server answered ${status === 404 ? "404" : "with a page"}. ${hint}`;
}

function missingPage({ method, path, status, isFallback }: Answer, { step, wasServed }: Situation): string | undefined {
  if (isFallback && step === "follow" && FILE_ENDING.test(path)) {
    return `The link leads to ${path}, and the build has no such file.`;
  }
  // A form may look up something that does not exist.
  if (status !== 404 || wasServed || method !== "GET" || step === "submit") return undefined;
  if (step !== "reload") return `The page ${path} does not exist: the server answered 404.`;
  return `The server answered 404 when ${path} was reloaded. It has to answer the app's own routes with index.html.`;
}

function missingData(answer: Answer, { serving, isPage }: Situation): string | undefined {
  const { method, path, status, isFallback, asksForHtml } = answer;
  // HEAD asks whether a file is there, so either answer will do.
  if (serving !== "files" || method === "HEAD") return undefined;
  if (status === 404 && !TYPED_MARK.test(path)) {
    return `${method} ${path} was answered with 404, as the build has no such file. ${NO_SERVER}`;
  }
  if (isFallback && !asksForHtml && !isPage) return `${method} ${path} only got index.html for an answer. ${NO_SERVER}`;
  return undefined;
}
