import { Monitor, RotateCw, Smartphone, SquareArrowOutUpRight } from "lucide-react";
import { useState, type SubmitEvent } from "react";
import { toast } from "sonner";
import { routeUrl, type Preview } from "@/log/preview";
import { buttonClasses, IconButton } from "@/ui/Button";
import { AppFrame } from "./AppFrame";

export function Browser({ preview }: { preview: Preview }) {
  const [typed, setTyped] = useState("/");
  const [route, setRoute] = useState("/");
  const [loads, setLoads] = useState(0);
  const [phoneWidth, setPhoneWidth] = useState(false);
  const url = routeUrl(preview, route) ?? preview.url;

  function go(event: SubmitEvent) {
    event.preventDefault();
    if (!routeUrl(preview, typed)) return void toast.error("Give a route within the app, such as /about.");
    setRoute(typed);
    setLoads(loads + 1);
  }

  return (
    <section aria-label="Preview" className="flex h-full flex-col">
      <div className="flex h-12 shrink-0 items-center gap-1 border-b px-2">
        <IconButton label="Reload the preview" icon={RotateCw} onClick={() => setLoads(loads + 1)} />
        <form onSubmit={go} className="mx-1 min-w-0 flex-1">
          <input
            aria-label="Route"
            value={typed}
            onChange={(event) => setTyped(event.target.value)}
            autoCapitalize="off"
            spellCheck={false}
            className="h-8 w-full rounded-lg bg-well px-3 font-mono text-base outline-offset-0 md:text-xs"
          />
        </form>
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
      <AppFrame key={`${preview.seq}:${loads}`} url={url} phoneWidth={phoneWidth} />
    </section>
  );
}
