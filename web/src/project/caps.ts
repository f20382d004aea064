/** Dollars as a person types them. `null` is no cap, and `undefined` is not an amount. */
export function parseCap(typed: string): number | null | undefined {
  if (typed.trim() === "") return null;
  const amount = typed.trim().replace(/^\$\s*/, "");
  // "1,000" is a thousand in some places and one in others, so a comma may only come before cents.
  return /^(\d{1,9}(\.\d*|,\d{1,2})?|\.\d+)$/.test(amount) ? Number(amount.replace(",", ".")) : undefined;
}
