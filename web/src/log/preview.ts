import type { Seq, Session, SessionEvent } from "@/api/generated";

const KEY = "siesta";

/** Known by the seq of its `preview.ready`: the same address announced again is another preview. */
export interface Preview {
  seq: Seq;
  url: string;
}

export function applyToPreview(preview: Preview | null, event: SessionEvent): Preview | null {
  if (event.type === "preview.ready") return { seq: event.seq, url: event.payload.url };
  return event.type === "preview.stopped" ? null : preview;
}

/** A sandbox can vanish with no `preview.stopped`, so the session overrules any announcement older than itself. */
export function runningPreview(preview: Preview | null, session: Pick<Session, "head" | "previewUrl">) {
  if (!preview || preview.seq > session.head) return preview;
  return session.previewUrl === null ? null : { seq: preview.seq, url: session.previewUrl };
}

/** Split as text, because `searchParams` would respell the app's own query. */
const ownQuery = ({ search }: URL) =>
  search
    .slice(1)
    .split("&")
    .filter((pair) => pair && !pair.startsWith(`${KEY}=`));

/** The route to show for a path that the app reports, or `null` if it leads out of the app. */
export function routeOf(preview: Preview, path: string): string | null {
  const url = path.startsWith("/") ? URL.parse(path, preview.url) : null;
  // Read again as a route, a path that begins with two slashes would name a host.
  if (url?.origin !== new URL(preview.url).origin || url.pathname.startsWith("//")) return null;
  url.search = ownQuery(url).join("&");
  return url.pathname + url.search + url.hash;
}

/** The address of a route of the app, or `null` if the route leads out of it. */
export function routeUrl(preview: Preview, route: string): string | null {
  const url = URL.parse(route, preview.url);
  const home = new URL(preview.url);
  if (url?.origin !== home.origin) return null;

  // A preview on a port of its own admits only those who bring its key.
  const key = home.searchParams.get(KEY);
  if (key === null) return url.href;
  url.search = [...ownQuery(url), `${KEY}=${encodeURIComponent(key)}`].join("&");
  return url.href;
}
