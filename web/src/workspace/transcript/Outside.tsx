// What passes between the project and the world outside: its site, its remote and its environment.

import { Globe, GlobeLock, KeyRound, Upload } from "lucide-react";
import { shortSha } from "@/lib/format";
import type { ItemOf } from "@/log/items";
import { Line } from "./Line";

const Code = ({ children }: { children: string }) => <code className="text-xs text-ink">{children}</code>;

export function Published({ item: { url, commitSha } }: { item: ItemOf<"published"> }) {
  return (
    <Line icon={<Globe />}>
      The site now shows <Code>{shortSha(commitSha)}</Code> at{" "}
      <a href={url} target="_blank" rel="noreferrer" className="link">
        {url}
      </a>
    </Line>
  );
}

export const Unpublished = () => <Line icon={<GlobeLock />}>The site was unpublished.</Line>;

export function Push({ item: { push } }: { item: ItemOf<"push"> }) {
  return (
    <Line icon={<Upload />}>
      Pushed <Code>{shortSha(push.commitSha)}</Code> to <Code>{push.branch}</Code> of {push.url}
    </Line>
  );
}

export function EnvChange({ item: { names } }: { item: ItemOf<"env"> }) {
  if (names.length === 0) return <Line icon={<KeyRound />}>The environment changed, and has no values now.</Line>;
  return (
    <Line icon={<KeyRound />}>
      The environment changed, and now has <Code>{names.join(", ")}</Code>
    </Line>
  );
}
