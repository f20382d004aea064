import { Upload } from "lucide-react";
import { type ChangeEvent, useId, useState } from "react";
import { cn } from "../../lib/cn";

type FilePickerProps = {
  label: string;
  /** Called with each file that is chosen or dropped, unless it is refused. */
  onPick: (file: File) => void;
  /** As for a native input, such as "image/*,.pdf". */
  accept?: string;
  maxMegabytes?: number;
  multiple?: boolean;
  disabled?: boolean;
  hint?: string;
  className?: string;
};

/** A native file input covers the whole box, so the keyboard and dropping work as the browser has them. */
export function FilePicker({
  label,
  onPick,
  accept,
  maxMegabytes = Infinity,
  hint,
  className,
  ...props
}: FilePickerProps) {
  const id = useId();
  const [error, setError] = useState("");

  function pick({ currentTarget: input }: ChangeEvent<HTMLInputElement>) {
    const problems = [];
    for (const file of input.files ?? []) {
      if (accept && !isAccepted(file, accept))
        problems.push(`${file.name} is not a kind of file that can be used here.`);
      else if (file.size > maxMegabytes * 2 ** 20) problems.push(`${file.name} is larger than ${maxMegabytes} MB.`);
      else onPick(file);
    }
    setError(problems.join(" "));
    // Otherwise choosing the same file again would not count as a change.
    input.value = "";
  }

  return (
    <div className={cn("grid gap-1.5", className)}>
      <div className="relative grid justify-items-center gap-1 rounded-lg border border-dashed border-input bg-card p-5 text-center text-sm transition-colors hover:bg-muted has-focus-visible:outline-2 has-disabled:opacity-50">
        <Upload aria-hidden className="size-5 text-primary" />
        <label htmlFor={id} className="font-medium">
          {label}
        </label>
        <p id={`${id}-hint`} className="text-muted-foreground">
          {hint ?? "Choose a file, or drop it here."}
        </p>
        <input
          id={id}
          type="file"
          accept={accept}
          aria-describedby={`${id}-hint`}
          onChange={pick}
          className="absolute inset-0 size-full opacity-0 enabled:cursor-pointer"
          {...props}
        />
      </div>
      {error && (
        <p role="alert" className="text-sm wrap-anywhere text-destructive">
          {error}
        </p>
      )}
    </div>
  );
}

/** A browser does not hold a dropped file to `accept`. */
function isAccepted(file: File, accept: string): boolean {
  return accept.split(",").some((entry) => {
    const rule = entry.trim().toLowerCase();
    if (rule.startsWith(".")) return file.name.toLowerCase().endsWith(rule);
    if (rule.endsWith("/*")) return rule === "*/*" || file.type.startsWith(rule.slice(0, -1));
    return file.type === rule;
  });
}
