// Reads what a tool printed: whose fault a failure is, and its cause in brief.

import { clip, tail } from "../text.ts";
import { REGISTRY } from "./environment.ts";
import { ProjectFailure, RegistryDown } from "./failure.ts";

export interface Finished {
  succeeded: boolean;
  output: string;
}

const NETWORK = String.raw`ECONN\w+|E\w*TIME(?:D)?OUT|EAI_AGAIN|EPIPE|ERR_SOCKET_TIMEOUT|socket hang up`;
const STATUS = String.raw`5\d\d|429`;
/** A host that is not approved is refused with 403, so these come only from one that should have answered. */
const OUTAGES = [
  String.raw`^npm (?:error|ERR!) code (E5\d\d|E429|FETCH_ERROR|${NETWORK})\b`,
  // These are pnpm's.
  String.raw`^\W*(?:Error: )?(ERR_PNPM_FETCH_(?:${STATUS})|${NETWORK})\b`,
  String.raw`^\W*(?:ERR_PNPM_\w+|ERROR|FETCH_ERROR)\b.*?\b(${NETWORK}|timeout|timed out|fetch failed)\b`,
  String.raw`(error sending request|error decoding response body|operation timed out)`,
  String.raw`HTTP status \w+ error \((${STATUS})\b`,
  // These are classic Yarn's.
  String.raw`^error .*?(?:Request failed \\?"|returned a |statusCode=)(${STATUS})\b`,
  String.raw`^(?:error|info There appears to be trouble) .*?\b(${NETWORK})\b`,
  // These are Berry's.
  String.raw`YN00(?:01|35): .*?(?:Response [cC]ode:? |Bad response: )(${STATUS})\b`,
  String.raw`YN0001: .*?\b(${NETWORK}|Timeout awaiting)\b`,
  // These are Bun's.
  String.raw`^error: GET \S+ - (${STATUS})\b`,
  String.raw`^error: failed to download \S+ (HTTP 5xx|HTTP 429|429|Connection\w+|Timeout|${NETWORK})`,
  String.raw`^error: (Connection\w+|Timeout|FailedToOpenSocket|ECONN\w+) downloading`,
].map((pattern) => new RegExp(pattern, "m"));
/** A script may print anything, such as a refused connection to the app's database. */
const SCRIPT_FAILED =
  /ELIFECYCLE|LIFECYCLE_SCRIPT_FAILED|^npm (error|ERR!) command failed|^error .*Command failed|YN0009|script from ".*" exited/m;
/** Some tools report a proxy's refusal as a broken connection. */
const REFUSED = /statusCode=403|Bad response: 403|\(403\)/;
const NOISE =
  /^\s*$|^\s+at .*:\d+|^(npm warn|warning |info Visit|Progress: |\[\d\/\d\] |\++$)|A complete log of this run|YN0000: [┌└·]|YN00(02|13|60|86)|^\W*WARN\W+(\d+ )?deprecated/;

export function outageIn(output: string): string | undefined {
  if (SCRIPT_FAILED.test(output) || REFUSED.test(output)) return undefined;
  // Native pnpm words a proxy's refusal of another host just as it does an outage.
  const tunnel = /(https?:\S+) .*tunnel error/.exec(output)?.[1];
  if (tunnel && !tunnel.startsWith(REGISTRY)) return undefined;
  return OUTAGES.map((pattern) => pattern.exec(output)?.[1]).find(Boolean);
}

export function expectSuccess(finished: Finished): Finished {
  if (finished.succeeded) return finished;
  const outage = outageIn(finished.output);
  throw outage ? new RegistryDown(outage) : new ProjectFailure(causeIn(finished.output));
}

function causeIn(output: string): string {
  const lines = [...new Set(output.split(/\r?\n/))].filter((line) => !NOISE.test(line));
  const text = lines.map((line) => clip(line, 400)).join("\n");
  if (text.length <= 2_500) return text || "The install failed, and printed nothing.";
  const brief = `${clip(text, 800)}\n${tail(text, 1_500)}`;
  // The owner is asked to approve the hosts that a failure names.
  const hosts = new Set(text.match(/https?:\/\/[\w.-]+/g)?.filter((host) => !brief.includes(host)));
  return hosts.size > 0 ? `${brief}\nThe lines left out name ${[...hosts].slice(0, 5).join(", ")}` : brief;
}
