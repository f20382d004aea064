import { SquareArrowOutUpRight } from "lucide-react";
import { buttonClasses } from "@/ui/Button";
import { CopyField } from "@/ui/CopyField";
import { ReplaceAddress } from "./ReplaceAddress";

/** A preview's address or a site's. */
export function AppAddress({ url, replace }: { url: string; replace: () => Promise<unknown> }) {
  const isLocal = new URL(url).hostname.endsWith(".localhost");
  return (
    <div className="space-y-2">
      <CopyField key={url} label="Address" value={url}>
        <a href={url} target="_blank" rel="noreferrer" className={buttonClasses("plain", "large")}>
          <SquareArrowOutUpRight />
          <span className="max-sm:sr-only">Open</span>
        </a>
      </CopyField>
      {isLocal && (
        <p className="text-small text-muted">
          This address works only on this computer. To share apps, start Siesta with <code>SIESTA_PREVIEW_URL</code>.
        </p>
      )}
      <ReplaceAddress replace={replace} />
    </div>
  );
}
