import { useQuery } from "@tanstack/react-query";
import { liveQuery, siteQuery, siteSettingsQuery } from "@/api/queries";
import { Dialog } from "@/ui/Dialog";
import { Disclosure } from "@/ui/Disclosure";
import { FormError } from "@/ui/Field";
import { Loading, Unloaded } from "@/ui/Placeholder";
import { useProjectId } from "../store";
import { AccessForm } from "./AccessForm";
import { Held } from "./Held";
import { NextRelease } from "./NextRelease";
import { Releases } from "./Releases";
import { Server } from "./Server";
import { SiteAddress } from "./SiteAddress";
import { servedRelease } from "./standing";

// No event says that the app woke or fell asleep.
const LIVE_POLL_MS = 5000;

export default function PublishDialog({ onClose }: { onClose: () => void }) {
  return (
    <Dialog title="Publish" description="Checks the app, then serves it at an address of its own." onClose={onClose}>
      <Contents onLeave={onClose} />
    </Dialog>
  );
}

function Contents({ onLeave }: { onLeave: () => void }) {
  const projectId = useProjectId();
  const site = useQuery(siteQuery(projectId));
  const settings = useQuery(siteSettingsQuery(projectId));
  const live = useQuery({ ...liveQuery(projectId), refetchInterval: LIVE_POLL_MS });
  if (!site.data) return <Unloaded query={site} />;
  // All at once, so that no button moves as the parts arrive.
  if (!settings.isFetched || !live.isFetched) return <Loading />;

  const { url } = site.data;
  const served = servedRelease(site.data);
  const app = live.data?.app ?? null;
  return (
    <div className="grid grid-cols-1 gap-4">
      <FormError message={app?.trouble} />
      {app?.held && <Held key={app.held.releaseId} held={app.held} onLeave={onLeave} />}
      <NextRelease site={site.data} held={app?.held ?? null} onLeave={onLeave} />
      {url && <SiteAddress url={url} settings={settings.data} />}
      <FormError message={(settings.error ?? live.error)?.message} />
      {settings.data && (
        <div className="rounded-xl border p-1">
          <Disclosure summary={<span className="text-sm font-medium text-ink">Name, domain and who can open it</span>}>
            <AccessForm saved={settings.data} isPublished={url !== null} />
          </Disclosure>
        </div>
      )}
      {served && !served.hasServer && (
        <p className="text-small text-muted">
          It is published as plain files, with no server, so Siesta keeps nothing that its visitors enter.
        </p>
      )}
      {app && <Server app={app} isServed={served?.hasServer === true} onLeave={onLeave} />}
      <Releases site={site.data} onLeave={onLeave} />
    </div>
  );
}
