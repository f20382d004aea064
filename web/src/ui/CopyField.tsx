import { Check, Copy } from "lucide-react";
import { useRef, useState, type ReactNode } from "react";
import { Button } from "./Button";
import { Field } from "./Field";

interface Props {
  label: string;
  value: string;
  look?: "primary" | "plain";
  /** Further controls, after the button. */
  children?: ReactNode;
}

export function CopyField({ label, value, look, children }: Props) {
  const field = useRef<HTMLInputElement>(null);
  const [copied, setCopied] = useState(false);

  async function copy() {
    try {
      await navigator.clipboard.writeText(value);
      setCopied(true);
    } catch {
      // A page served over plain HTTP has no `navigator.clipboard`.
      field.current?.select();
      setCopied(document.execCommand("copy"));
    }
  }

  return (
    <div className="flex items-end gap-2 *:first:min-w-0 *:first:flex-1">
      <Field ref={field} label={label} readOnly value={value} className="field font-mono text-ellipsis" />
      <Button look={look} size="large" icon={copied ? Check : Copy} onClick={() => void copy()}>
        <span aria-live="polite">{copied ? "Copied" : "Copy"}</span>
      </Button>
      {children}
    </div>
  );
}
