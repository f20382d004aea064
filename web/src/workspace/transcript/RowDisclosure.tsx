import { Disclosure, type DisclosureProps } from "@/ui/Disclosure";
import { useExpanded } from "../store";

/** A disclosure that is as it was left when its row scrolls back into view. */
export function RowDisclosure({ id, defaultOpen = false, ...rest }: DisclosureProps & { id: string }) {
  const [open, remember] = useExpanded(id, defaultOpen);
  return (
    <div className="-mx-2">
      <Disclosure {...rest} open={open} onOpenChange={remember} />
    </div>
  );
}
