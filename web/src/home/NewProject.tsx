import { ArrowUp } from "lucide-react";
import { useRef } from "react";
import { MessageBox } from "@/composer/MessageBox";
import { setDraft, useDraft } from "@/composer/drafts";
import { Thumbnail } from "@/composer/Thumbnail";
import { openModelsDialog, useModels } from "@/models/state";
import { pickMode, usePickedMode } from "@/project/modes";
import { Button } from "@/ui/Button";
import { Greeting } from "@/ui/Porch";
import { EXAMPLES } from "./examples";
import { useHeldImages } from "./useHeldImages";
import { useStartProject } from "./useStartProject";

const DRAFT = "home";

export function NewProject() {
  const draft = useDraft(DRAFT);
  const box = useRef<HTMLTextAreaElement>(null);
  const { chosen } = useModels();
  const mode = usePickedMode(DRAFT);
  const { images, intake, remove, clear } = useHeldImages();
  const start = useStartProject(() => {
    setDraft(DRAFT, "");
    pickMode(DRAFT, undefined);
    clear();
  });

  function send() {
    const files = images.map(({ file }) => file);
    if (!chosen) openModelsDialog();
    else if (!start.isPending) start.mutate({ message: draft.trim(), model: chosen, mode, files });
  }

  function offer(prompt: string) {
    const ownWords = EXAMPLES.some((example) => example.prompt === draft) ? "" : draft.trim();
    setDraft(DRAFT, ownWords ? `${ownWords}\n\n${prompt}` : prompt);
    box.current?.focus();
  }

  return (
    <div className="mx-auto max-w-2xl">
      <Greeting title="What shall we build?">Describe it, then take a break. The work carries on without you.</Greeting>
      <MessageBox
        ref={box}
        label="Describe an app"
        placeholder="An app that…"
        minRows={3}
        text={draft}
        error={start.error}
        intake={intake}
        attachments={
          images.length > 0 && (
            <ul aria-label="Attachments" className="flex flex-wrap gap-2">
              {images.map((image, index) => (
                <Thumbnail key={index} name={image.file.name} src={image.src} onRemove={() => remove(image)} />
              ))}
            </ul>
          )
        }
        onChange={(text) => setDraft(DRAFT, text)}
        mode={mode ?? "auto"}
        onModeChange={(next) => pickMode(DRAFT, next)}
        onSend={send}
      >
        <Button
          type="submit"
          look="primary"
          icon={ArrowUp}
          busy={start.isPending}
          disabled={!draft.trim() || intake.busy}
        >
          Build
        </Button>
      </MessageBox>
      <ul aria-label="Examples" className="mt-4 flex flex-wrap justify-center gap-2">
        {EXAMPLES.map(({ icon, label, prompt }) => (
          <li key={label}>
            <Button look="quiet" icon={icon} className="rounded-full! border px-3" onClick={() => offer(prompt)}>
              {label}
            </Button>
          </li>
        ))}
      </ul>
    </div>
  );
}
