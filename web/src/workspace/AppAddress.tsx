import { SquareArrowOutUpRight } from "lucide-react";
import { buttonClasses } from "@/ui/Button";
import { CopyField } from "@/ui/CopyField";

/** A preview's address or a site's. */
export function AppAddress({ url }: { url: string }) {
  return (
    <CopyField key={url} label="Address" value={url}>
      <a href={url} target="_blank" rel="noreferrer" className={buttonClasses("plain", "large")}>
        <SquareArrowOutUpRight />
        <span className="max-sm:sr-only">Open</span>
      </a>
    </CopyField>
  );
}
