import type { GivenPrice, ModelPrice } from "@/api/generated";
import { formatExactUsd } from "@/lib/format";
import { parseCap } from "@/project/caps";

export interface TypedPrice {
  input: string;
  output: string;
  cacheRead: string;
}

export const asTyped = (price: GivenPrice | null | undefined): TypedPrice => ({
  input: String(price?.input ?? ""),
  output: String(price?.output ?? ""),
  cacheRead: String(price?.cacheRead ?? ""),
});

/** `null` if nothing was typed, and `undefined` if it is not a price. */
export function parsePrice(typed: TypedPrice): GivenPrice | null | undefined {
  const [input, output, cacheRead] = [parseCap(typed.input), parseCap(typed.output), parseCap(typed.cacheRead)];
  if (input === null && output === null && cacheRead === null) return null;
  if (typeof input !== "number" || typeof output !== "number" || cacheRead === undefined) return undefined;
  return { input, output, cacheRead };
}

export function describePrice({ input, output, source }: ModelPrice): string {
  if (source === "local") return "Free, on your own machine or network";
  const rates = `${formatExactUsd(input)} in and ${formatExactUsd(output)} out per million tokens`;
  return source === "assumed" ? `Assumed price: ${rates}` : rates;
}
