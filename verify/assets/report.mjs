// What the render check says, and the limits on its length.

/**
 * @typedef {{ outcome: "passed" | "failed" | "errored", output: string }} Verdict
 * @typedef {Verdict & { screenshot: string | null }} Report
 */

export const MAX_PROBLEMS = 5;

/** @type {(output: string) => Verdict} */
export const failed = (output) => ({ outcome: "failed", output });
/** @type {(output: string) => Verdict} */
export const errored = (output) => ({ outcome: "errored", output });
/** @type {(text: string, length: number) => string} */
export const clip = (text, length) => (text.length > length ? `${text.slice(0, length)}…` : text);
