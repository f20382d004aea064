import { clsx } from "clsx";
import { ImagePlus } from "lucide-react";
import { useState, type ClipboardEvent, type DragEvent, type KeyboardEvent, type ReactNode, type Ref } from "react";
import TextareaAutosize from "react-textarea-autosize";
import type { PolicyMode } from "@/api/generated";
import { useMe } from "@/api/queries";
import { formatBytes } from "@/lib/format";
import { ModelPicker } from "@/models/ModelPicker";
import { IconButton } from "@/ui/Button";
import { FormError } from "@/ui/Field";
import { FilePicker } from "@/ui/FilePicker";
import { IMAGE_TYPES } from "./fitImage";
import { ModePicker } from "./ModePicker";
import type { ImageIntake } from "./useImageIntake";

interface Props {
  label: string;
  placeholder: string;
  minRows: number;
  text: string;
  error: Error | null;
  intake: ImageIntake;
  /** Shown above the text. */
  attachments: ReactNode;
  /** Shown below the text. */
  hint?: string | null;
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
  const { intake, attachments, hint } = props;
  const [draggedOver, setDraggedOver] = useState(false);
  const limit = useMe()?.maxMessageBytes ?? Infinity;
  const bytes = new TextEncoder().encode(text).length;
  const tooLong =
    bytes > limit &&
    `This message is ${formatBytes(bytes - limit)} over the limit of ${formatBytes(limit)}. Shorten it to send it.`;

  function send(event: { preventDefault: () => void }) {
    event.preventDefault();
    if (!text.trim() || tooLong || intake.busy) return;
    intake.forgetProblem();
    onSend();
  }

  // On a touch keyboard there is no Shift+Enter, so Enter stays a new line.
  function sendOnEnter(event: KeyboardEvent) {
    const plainEnter = event.key === "Enter" && !event.shiftKey && !event.nativeEvent.isComposing;
    if (plainEnter && !matchMedia("(pointer: coarse)").matches) send(event);
  }

  // A word processor copies a picture of the text along with the text.
  function pasteImages(event: ClipboardEvent) {
    const { files, types } = event.clipboardData;
    if (files.length === 0 || (types.includes("text/html") && types.includes("text/plain"))) return;
    event.preventDefault();
    intake.add([...files]);
  }

  function dragFiles(event: DragEvent) {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    setDraggedOver(event.type === "dragover");
    if (event.type === "drop") intake.add([...event.dataTransfer.files]);
  }

  return (
    <form onSubmit={send} className="space-y-2">
      <FormError message={tooLong || intake.problem || error?.message} />
      <div
        onDragOver={dragFiles}
        onDragLeave={dragFiles}
        onDrop={dragFiles}
        className={clsx(
          "rounded-2xl border shadow-lift has-[textarea:focus]:border-shade has-[textarea:focus]:ring-3 has-[textarea:focus]:ring-shade/15",
          draggedOver ? "border-dashed border-shade bg-shade-wash" : "border-edge bg-card",
        )}
      >
        <div className="max-h-44 overflow-y-auto px-3 pt-3 pb-1 empty:hidden">{attachments}</div>
        <TextareaAutosize
          ref={ref}
          aria-label={label}
          placeholder={placeholder}
          minRows={minRows}
          maxRows={10}
          value={text}
          onChange={(event) => onChange(event.target.value)}
          onKeyDown={sendOnEnter}
          onPaste={pasteImages}
          className="block w-full resize-none px-4 pt-3.5 pb-1 text-base outline-none placeholder:text-muted md:text-prose"
        />
        {hint && <p className="px-4 text-xs text-muted">{hint}</p>}
        <div className="flex flex-wrap items-center gap-y-1.5 p-2">
          <div className="flex min-w-0 flex-1 basis-48 items-center">
            <FilePicker accept={IMAGE_TYPES.join()} multiple onPick={intake.add}>
              {(open) => <IconButton label="Attach images" icon={ImagePlus} busy={intake.busy} onClick={open} />}
            </FilePicker>
            <ModePicker mode={mode} onChange={onModeChange} />
            <ModelPicker />
          </div>
          <div className="ml-auto flex gap-1.5 pl-1.5">{children}</div>
        </div>
      </div>
    </form>
  );
}
