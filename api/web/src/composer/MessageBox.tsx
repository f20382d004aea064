import type { KeyboardEvent, ReactNode, Ref } from "react";
import TextareaAutosize from "react-textarea-autosize";
import type { PolicyMode } from "@/api/generated";
import { useMe } from "@/api/queries";
import { formatBytes } from "@/lib/format";
import { ModelPicker } from "@/models/ModelPicker";
import { FormError } from "@/ui/Field";
import { ModePicker } from "./ModePicker";

interface Props {
  label: string;
  placeholder: string;
  minRows: number;
  text: string;
  error: Error | null;
  mode: PolicyMode;
  onModeChange: (mode: PolicyMode) => void;
  onChange: (text: string) => void;
  onSend: () => void;
  /** The buttons, one of which submits. */
  children: ReactNode;
  ref?: Ref<HTMLTextAreaElement>;
}

export function MessageBox(props: Props) {
  const { label, placeholder, minRows, text, error, mode, onModeChange, onChange, onSend, children, ref } = props;
  const limit = useMe()?.maxMessageBytes ?? Infinity;
  const bytes = new TextEncoder().encode(text).length;
  const tooLong =
    bytes > limit &&
    `This message is ${formatBytes(bytes)}, and the limit is ${formatBytes(limit)}. Shorten it to send it.`;

  function send(event: { preventDefault: () => void }) {
    event.preventDefault();
    if (text.trim() && !tooLong) onSend();
  }

  // On a touch keyboard there is no Shift+Enter, so Enter stays a new line.
  function sendOnEnter(event: KeyboardEvent) {
    const plainEnter = event.key === "Enter" && !event.shiftKey && !event.nativeEvent.isComposing;
    if (plainEnter && !matchMedia("(pointer: coarse)").matches) send(event);
  }

  return (
    <form onSubmit={send} className="space-y-2">
      <FormError message={tooLong || error?.message} />
      <div className="rounded-2xl border border-edge bg-card shadow-lift has-[textarea:focus]:border-shade has-[textarea:focus]:ring-3 has-[textarea:focus]:ring-shade/15">
        <TextareaAutosize
          ref={ref}
          aria-label={label}
          placeholder={placeholder}
          minRows={minRows}
          maxRows={10}
          value={text}
          onChange={(event) => onChange(event.target.value)}
          onKeyDown={sendOnEnter}
          className="block w-full resize-none px-4 pt-3.5 pb-1 text-base outline-none placeholder:text-muted md:text-prose"
        />
        <div className="flex items-center p-2">
          <ModePicker mode={mode} onChange={onModeChange} />
          <ModelPicker />
          <div className="ml-auto flex gap-1.5 pl-1.5">{children}</div>
        </div>
      </div>
    </form>
  );
}
