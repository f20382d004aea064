// Reads what a page threw or logged out of the DevTools protocol's forms.

import { clip } from "./report.mjs";

/**
 * @typedef {{ url: string, lineNumber: number, columnNumber: number }} Frame Counted from zero.
 * @typedef {{ message: string, frames: Frame[] }} Exception
 */

/**
 * @param {any} value A protocol `RemoteObject`.
 * @returns {string}
 */
export function describeValue(value) {
  if (value.className === "Object" && value.preview) {
    const fields = value.preview.properties.map((/** @type {any} */ field) => `${field.name}: ${field.value}`);
    return `{ ${fields.join(", ")} }`;
  }
  return value.description ?? String(value.value);
}

/**
 * @param {any} trace A protocol `StackTrace`.
 * @returns {Frame[]}
 */
function framesOf(trace) {
  return trace ? [...trace.callFrames, ...framesOf(trace.parent)] : [];
}

/**
 * @param {any} details A protocol `ExceptionDetails`.
 * @returns {Exception}
 */
export function readException({ text, exception, stackTrace, url, lineNumber, columnNumber }) {
  const [message, ...stack] = (exception ? describeValue(exception) : "").split(/\n\s+at /);
  // The error's own stack comes first: React rethrows, so the protocol's trace can point into React.
  const ownFrames = stack.flatMap((line) => {
    const match = line.match(/(https?:\/\/\S+):(\d+):(\d+)/);
    return match ? { url: match[1], lineNumber: Number(match[2]) - 1, columnNumber: Number(match[3]) - 1 } : [];
  });
  const frames = [...ownFrames, ...framesOf(stackTrace)];
  return {
    message: clip(text.includes(message) ? text : `${text} ${message}`, 1500),
    frames: frames.length > 0 ? frames : [{ url: url ?? "", lineNumber, columnNumber }],
  };
}
