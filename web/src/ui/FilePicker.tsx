import { useState, type ReactNode } from "react";

interface Props {
  accept?: string;
  multiple?: boolean;
  folder?: boolean;
  onPick: (files: File[]) => void;
  /** Draws the control that opens the browser's picker. */
  children: (open: () => void) => ReactNode;
}

export function FilePicker({ accept, multiple, folder, onPick, children }: Props) {
  const [input, setInput] = useState<HTMLInputElement | null>(null);
  return (
    <>
      {children(() => input?.click())}
      <input
        ref={setInput}
        type="file"
        hidden
        accept={accept}
        multiple={multiple}
        {...(folder && { webkitdirectory: "" })}
        onChange={({ target }) => {
          const files = [...(target.files ?? [])];
          // Or picking the same file again would be no change.
          target.value = "";
          if (files.length > 0) onPick(files);
        }}
      />
    </>
  );
}
