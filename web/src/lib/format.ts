import type { CommitSha, Spend } from "@/api/generated";

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const dollars = new Intl.NumberFormat("en", { style: "currency", currency: "USD" });
const exactDollars = new Intl.NumberFormat("en", { style: "currency", currency: "USD", maximumFractionDigits: 4 });
const relative = new Intl.RelativeTimeFormat("en", { numeric: "auto" });
const moment = new Intl.DateTimeFormat("en", { dateStyle: "medium", timeStyle: "short" });
const exactMoment = new Intl.DateTimeFormat("en", { dateStyle: "medium", timeStyle: "medium" });
const SECONDS_IN = { year: 31_536_000, month: 2_592_000, day: 86_400, hour: 3600, minute: 60 } as const;

export const shortSha = (sha: CommitSha) => sha.slice(0, 7);
export const count = (n: number, noun: string) => `${n} ${noun}${n === 1 ? "" : "s"}`;

export const formatTokens = (tokens: number) => compact.format(tokens);
export const formatUsd = (usd: number) => (usd > 0 && usd < 0.005 ? "under $0.01" : dollars.format(usd));
/** For a cap or one call, where cents are too coarse. */
export const formatExactUsd = (usd: number) => exactDollars.format(usd);

/** `null` if nothing was spent, as in the demo. */
export function formatSpend({ usage, costUsd, assumed }: Spend): string | null {
  if (usage.inputTokens + usage.outputTokens === 0 && !costUsd) return null;
  const tokens = `${compact.format(usage.inputTokens + usage.outputTokens)} tokens`;
  if (costUsd === null) return `${tokens}, cost unknown`;
  return `${tokens}, ${formatUsd(costUsd)}${assumed ? " at an assumed price" : ""}`;
}

export function formatDuration(milliseconds: number): string {
  const seconds = Math.max(Math.round(milliseconds / 1000), 0);
  if (seconds < 60) return `${seconds}s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes}m ${seconds % 60}s` : `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}

export function formatStepTime(milliseconds: number): string {
  if (milliseconds < 1000) return `${Math.max(milliseconds, 0)} ms`;
  return milliseconds < 59_950 ? `${(milliseconds / 1000).toFixed(1)} s` : formatDuration(milliseconds);
}

/** Spells out characters that would hide or reorder part of a command. */
export const showInvisibles = (text: string) =>
  text.replace(/(?![\n\t])[\p{Cc}\p{Cf}]/gu, (found) => `\\u{${found.codePointAt(0)?.toString(16)}}`);

export const formatMoment = (time: string) => moment.format(new Date(time));
export const formatExactMoment = (time: string) => exactMoment.format(new Date(time));

export function formatAgo(time: string, now = Date.now()): string {
  const seconds = (now - Date.parse(time)) / 1000;
  const unit = (["year", "month", "day", "hour", "minute"] as const).find((name) => seconds >= SECONDS_IN[name]);
  return unit ? relative.format(-Math.floor(seconds / SECONDS_IN[unit]), unit) : "just now";
}

export function formatBytes(bytes: number): string {
  if (bytes < 1000) return `${bytes} B`;
  if (bytes < 1e6) return `${(bytes / 1000).toFixed(1)} kB`;
  return bytes < 1e9 ? `${(bytes / 1e6).toFixed(1)} MB` : `${(bytes / 1e9).toFixed(1)} GB`;
}
