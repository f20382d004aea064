import { Monitor, MousePointerClick, RotateCw, Smartphone, SquareArrowOutUpRight } from "lucide-react";
import { useState, type SubmitEvent } from "react";
import { toast } from "sonner";
import { routeUrl, type Preview } from "@/log/preview";
import { buttonClasses, IconButton } from "@/ui/Button";
import { useLatestCommit } from "../session";
import { isAtWork, useWorkspace } from "../store";
import { AppError } from "./AppError";
import { AppFrame } from "./AppFrame";
import { PreviewAdmin } from "./PreviewAdmin";
import { PublicAddress } from "./PublicAddress";
import { useApp } from "./useApp";

export function Browser({ preview }: { preview: Preview }) {
  const { frame, route, setRoute, ready, picking, togglePicking, errors } = useApp(preview);
  // Set while a route is being typed, which the app's own navigation must not overwrite.
  const [typed, setTyped] = useState<string | null>(null);
  // Half-made changes throw errors of their own, which the next edit clears.
  const atWork = useWorkspace((state) => isAtWork(state) || state.outbox.length > 0);
  const [error, ...otherErrors] = atWork ? [] : errors.waiting;
  const [loads, setLoads] = useState(0);
  const [phoneWidth, setPhoneWidth] = useState(false);
  const url = routeUrl(preview, route) ?? preview.url;

  // A fix that brought no hot update leaves the page as it was, and a page reports each error only once.
  const commit = useLatestCommit() ?? null;
  if (!atWork && errors.fixAskedAt !== null && errors.fixAskedAt !== commit) {
    errors.clear();
    setLoads(loads + 1);
  }

  function go(event: SubmitEvent) {
    event.preventDefault();
    if (!routeUrl(preview, typed ?? route)) return void toast.error("Give a route within the app, such as /about.");
    setRoute(typed ?? route);
    setTyped(null);
    setLoads(loads + 1);
  }

  return (
    <section aria-label="Preview" className="relative flex h-full flex-col">
      <div className="@container flex h-12 shrink-0 items-center gap-1 border-b px-2">
        <IconButton label="Reload the preview" icon={RotateCw} onClick={() => setLoads(loads + 1)} />
        <form onSubmit={go} className="mx-1 min-w-0 flex-1">
          <input
            aria-label="Route"
            value={typed ?? route}
            onChange={(event) => setTyped(event.target.value)}
            onBlur={() => setTyped(null)}
            autoCapitalize="off"
            spellCheck={false}
            className="h-8 w-full rounded-lg bg-well px-3 font-mono text-base outline-offset-0 md:text-xs"
          />
        </form>
        <PreviewAdmin preview={preview} />
        <PublicAddress url={preview.url} />
        <IconButton
          label="Point at something"
          icon={MousePointerClick}
          aria-pressed={picking}
          disabled={!ready}
          onClick={togglePicking}
        />
        <div className="flex gap-1 max-md:hidden">
          <IconButton
            label="Desktop width"
            icon={Monitor}
            aria-pressed={!phoneWidth}
            onClick={() => setPhoneWidth(false)}
          />
          <IconButton
            label="Phone width"
            icon={Smartphone}
            aria-pressed={phoneWidth}
            onClick={() => setPhoneWidth(true)}
          />
        </div>
        <a
          href={url}
          target="_blank"
          rel="noreferrer"
          aria-label="Open in a new tab"
          title="Open in a new tab"
          className={buttonClasses("quiet", "icon")}
        >
          <SquareArrowOutUpRight />
        </a>
      </div>
      <output className="pointer-events-none absolute inset-x-0 top-14 z-10 mx-auto w-fit rounded-full bg-ink px-3 py-1 text-xs text-wall empty:p-0">
        {picking && "Choose something in the app to talk about."}
      </output>
      <AppFrame key={`${preview.seq}:${preview.url}:${loads}`} ref={frame} url={url} phoneWidth={phoneWidth} />
      {error && (
        <AppError
          error={error}
          others={otherErrors.length}
          outlastedFix={errors.fixAskedAt !== null}
          onFixAsked={() => errors.noteFixAsked(commit)}
          onDismiss={errors.dismissFirst}
        />
      )}
    </section>
  );
}
