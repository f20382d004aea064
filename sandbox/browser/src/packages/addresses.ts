// Points a lock file's addresses at the configured registry, and back again. Versions and checksums never change.

import { PUBLIC_REGISTRY, REGISTRY } from "./environment.ts";

const YARN_REGISTRY = "https://registry.yarnpkg.com/";
/** Every registry ends a tarball's address with the package's name twice, whatever comes before. */
const TARBALL = /\/(?:(@[^/]+)\/)?([^/]+)\/(?:-|download)\/(?:@[^/]+\/)?\2-(\d+\.\d+\.\d+[^/?#]*)\.tgz(?:[?#].*)?$/;

interface Format {
  /** Matches what has to be replaced, with the address as its group. */
  field: RegExp;
  /** What stands for the field where the tool can work the address out. */
  omitted?: string;
}

function formatOf(file: string, lock: string): Format {
  if (file.endsWith(".json")) return { field: /(?<="resolved":\s*")(https?:[^"]+)/g };
  if (file === "bun.lock") return { field: /(?<=\["[^"]+", ")(https?:[^"]+)/g, omitted: "" };
  if (file === "yarn.lock") {
    if (/^__metadata:/m.test(lock)) return { field: /::__archiveUrl=([^"&\s]+)(?=")/g, omitted: "" };
    return { field: /(?<=^ +"?resolved"? "?)(https?:[^"#\s]+)/gm };
  }
  // Before format 9 a package's key may name the mirror, and pnpm would work the address out from that.
  if (!/^lockfileVersion: ['"]?[56]/m.test(lock)) {
    return { field: /(?<=integrity: [^\s,]+)(?:,|\r?\n) +tarball: ['"]?(https?:[^\s'",}]+)['"]?/g, omitted: "" };
  }
  return { field: /(?<=\btarball: ['"]?)(https?:[^\s'",}]+)/g };
}

function tarballAt(address: string): { scope: string | undefined; path: string } | undefined {
  const decode = (text: string) =>
    text.replace(/%([\da-f]{2})/gi, (_, hex: string) => String.fromCharCode(parseInt(hex, 16)));
  const [, scope, name, version] = TARBALL.exec(decode(decode(address))) ?? [];
  return name ? { scope, path: `${scope ? `${scope}/` : ""}${name}/-/${name}-${version}.tgz` } : undefined;
}

/** `ownScopes` have a registry of their own, whose packages the configured one would not have. */
export function localize(file: string, lock: string, ownScopes: string[]): string {
  const { field, omitted } = formatOf(file, lock);
  // An address that also stands elsewhere is one that a manifest asks for.
  const asked = new Set(lock.replace(field, "").match(/https?:\/\/[^\s"',#]+\.tgz/g));
  return lock.replace(field, (whole, address: string) => {
    const tarball = tarballAt(address);
    if (!tarball || asked.has(address) || address.startsWith(REGISTRY)) return whole;
    if (tarball.scope && ownScopes.includes(tarball.scope)) return whole;
    // By itself npm swaps the public registry for the configured one.
    if (file.endsWith(".json") && address.startsWith(PUBLIC_REGISTRY)) return whole;
    return omitted ?? REGISTRY + tarball.path;
  });
}

/** An earlier Bun takes an empty address for the public registry's, whichever is configured. */
export function spellOutForBun(lock: string): string {
  if (REGISTRY === PUBLIC_REGISTRY) return lock;
  return lock.replace(
    /(?<=\["(@[^/"]+\/)?([^@"]+)@(\d[^"]*)", ")(?=")/g,
    (_, scope: string | undefined, name: string, version: string) =>
      `${REGISTRY}${scope ?? ""}${name}/-/${name}-${version}.tgz`,
  );
}

/** Makes a lock file that a tool wrote here fit to commit. Packages that `original` had keep their addresses. */
export function makePortable(file: string, lock: string, original: string): string {
  const { field, omitted } = formatOf(file, lock);
  const known = new Map([...original.matchAll(field)].map(([, address = ""]) => [tarballAt(address)?.path, address]));
  return lock.replace(field, (whole, address: string) => {
    const tarball = tarballAt(address);
    const isLocal = [REGISTRY, encodeURIComponent(REGISTRY)].some((start) => address.startsWith(start));
    if (!tarball || !isLocal) return whole;
    return (
      omitted ?? known.get(tarball.path) ?? (file === "yarn.lock" ? YARN_REGISTRY : PUBLIC_REGISTRY) + tarball.path
    );
  });
}
