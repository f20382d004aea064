import { Field } from "@/ui/Field";
import type { TypedPrice } from "./price";

const PARTS = [
  ["input", "Input ($)"],
  ["output", "Output ($)"],
  ["cacheRead", "Cached ($)"],
] as const;

export function PriceFields({ price, onChange }: { price: TypedPrice; onChange: (price: TypedPrice) => void }) {
  return (
    <div className="grid grid-cols-3 gap-x-3 gap-y-1.5">
      {PARTS.map(([part, label]) => (
        <Field
          key={part}
          label={label}
          inputMode="decimal"
          value={price[part]}
          onChange={(event) => onChange({ ...price, [part]: event.target.value })}
        />
      ))}
      <p className="col-span-3 text-small text-muted">
        Per million tokens. “Cached” is for input that the provider has seen before. If you leave these empty, a model
        on your own machine or network counts as free. For any other, Siesta uses the price that it knows, or else a
        high one.
      </p>
    </div>
  );
}
