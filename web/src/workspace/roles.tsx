import type { ComponentType, ReactNode } from "react";
import type { Author, Role } from "@/api/generated";
import { useMe } from "@/api/queries";
import { isAtLeast } from "@/project/roles";
import { useProject } from "./session";

export const useIsAtLeast = (needed: Role) => isAtLeast(useProject()?.role, needed);

export function Only({ atLeast, children }: { atLeast: Role; children: ReactNode }) {
  return useIsAtLeast(atLeast) ? children : null;
}

/** The control, for those whose role allows what it does. Others see nothing of it. */
export function onlyFor<Props extends object>(role: Role, Control: ComponentType<Props>) {
  return function Allowed(props: Props) {
    return useIsAtLeast(role) ? <Control {...props} /> : null;
  };
}

/** A message that names no author is the owner's. */
export function useIsMine(author: Author | null | undefined): boolean {
  const [me, isOwner] = [useMe(), useIsAtLeast("owner")];
  return author ? author.userId === me?.userId : isOwner;
}
