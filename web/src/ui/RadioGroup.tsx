import { useId } from "react";

interface Props<Value> {
  label: string;
  value: Value;
  choices: readonly { value: Value; label: string; hint?: string }[];
  onChange: (value: Value) => void;
}

export function RadioGroup<Value extends string>({ label, value, choices, onChange }: Props<Value>) {
  const name = useId();
  return (
    <fieldset>
      <legend className="mb-1.5 font-medium">{label}</legend>
      <div className="divide-y overflow-hidden rounded-xl border">
        {choices.map((choice) => (
          <label
            key={choice.value}
            className="grid cursor-pointer grid-cols-[auto_1fr] items-center gap-x-3 px-3 py-2 font-medium has-checked:bg-shade-wash"
          >
            <input
              type="radio"
              name={name}
              checked={choice.value === value}
              onChange={() => onChange(choice.value)}
              className={`size-4 accent-shade ${choice.hint ? "row-span-2" : ""}`}
            />
            {choice.label}
            {choice.hint && <span className="text-small font-normal text-muted">{choice.hint}</span>}
          </label>
        ))}
      </div>
    </fieldset>
  );
}
