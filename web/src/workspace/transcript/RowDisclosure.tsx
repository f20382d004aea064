import { Disclosure, type DisclosureProps } from "@/ui/Disclosure";
import { useWorkspace, useWorkspaceStore } from "../store";

/** A disclosure that is as it was left when its row scrolls back into view. */
export function RowDisclosure({ id, defaultOpen = false, ...rest }: DisclosureProps & { id: string }) {
  const store = useWorkspaceStore();
  const open = useWorkspace(({ expanded }) => expanded[id] ?? defaultOpen);
  const remember = (next: boolean) => store.setState(({ expanded }) => ({ expanded: { ...expanded, [id]: next } }));
  return (
    <div className="-mx-2">
      <Disclosure {...rest} open={open} onOpenChange={remember} />
    </div>
  );
}
