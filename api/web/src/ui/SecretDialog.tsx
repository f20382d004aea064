import { Check, Copy } from "lucide-react";
import { useRef, useState } from "react";
import { Button } from "./Button";
import { Dialog } from "./Dialog";
import { Field } from "./Field";

interface Props {
  title: string;
  description: string;
  label: string;
  secret: string;
  onClose: () => void;
}

/** Shows a token or a link that the server gives out only once. */
export function SecretDialog({ label, secret, ...dialog }: Props) {
  const field = useRef<HTMLInputElement>(null);
  const [copied, setCopied] = useState(false);

  async function copy() {
    try {
      await navigator.clipboard.writeText(secret);
      setCopied(true);
    } catch {
      // A page served over plain HTTP has no `navigator.clipboard`.
      field.current?.select();
      setCopied(document.execCommand("copy"));
    }
  }

  return (
    <Dialog {...dialog}>
      <div className="grid grid-cols-[1fr_auto] items-end gap-2">
        <Field ref={field} label={label} readOnly value={secret} className="field font-mono" />
        <Button look="primary" size="large" icon={copied ? Check : Copy} onClick={() => void copy()}>
          <span aria-live="polite">{copied ? "Copied" : "Copy"}</span>
        </Button>
      </div>
    </Dialog>
  );
}
