import { Link } from "wouter";
import type { LiveApp } from "@/api/generated";
import { count, formatBytes } from "@/lib/format";

interface Props {
  /** `null` while nothing is published. */
  url: string | null;
  app: LiveApp | null;
  dataHref: string;
  onLeave: () => void;
}

/** What deleting a project takes from its visitors. A size of 0 is left out, as it may only be unmeasured. */
export function LiveLosses({ url, app, dataHref, onLeave }: Props) {
  if (!url && !app) return null;
  return (
    <section aria-label="What else goes" className="space-y-2 rounded-lg bg-bad-wash p-3 text-small">
      <h3 className="font-semibold text-bad">{url ? "This app is live" : "This app has live data"}</h3>
      <ul className="list-disc space-y-1 pl-5 wrap-anywhere">
        {url && <li>Its address, {url}, stops working for everyone.</li>}
        {app && (
          <>
            <li>
              Everything that visitors saved in it is deleted
              {app.dataBytes > 0 && `: ${formatBytes(app.dataBytes)} in ${count(app.dataFiles, "file")}`}.
            </li>
            <li>The backups of that data are deleted too.</li>
          </>
        )}
      </ul>
      {app && (
        <p>
          To keep a copy,{" "}
          <Link href={dataHref} onClick={onLeave} className="link">
            download the live database
          </Link>{" "}
          first. Files that visitors uploaded are not in that download.
        </p>
      )}
    </section>
  );
}
