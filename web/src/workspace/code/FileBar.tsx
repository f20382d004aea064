import { clsx } from "clsx";
import { ChevronLeft } from "lucide-react";
import type { ReactNode } from "react";
import { buttonClasses } from "@/ui/Button";
import { usePlace } from "../place";
import { PlaceLink } from "../PlaceLink";

export function FileBar({ path, children }: { path: string; children: ReactNode }) {
  const place = usePlace();
  return (
    <div className="flex h-12 shrink-0 items-center gap-2 border-b pr-2 text-xs md:gap-3 md:pl-4">
      <PlaceLink to={{ ...place, path: undefined }} className={clsx(buttonClasses("quiet", "small"), "md:hidden")}>
        <ChevronLeft />
        Files
      </PlaceLink>
      <h2 className="mr-auto truncate font-mono">{path}</h2>
      {children}
    </div>
  );
}
