// The call log in a Playwright error repeats its lines for as long as Playwright retried.

const RETRY = /- (waiting \d+ms|retrying .* action)/;

export function shortenCallLogs(message: string): string {
  return message.replace(/^Call log:\n(?: +\S.*\n?)+/gm, (log) => {
    const lines = log.split("\n").map((line) => line.replace(/^ +(\d+ × |- )/, "  - "));
    return [...new Set(lines)].filter((line) => !RETRY.test(line)).join("\n");
  });
}
