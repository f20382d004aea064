import { Sun } from "lucide-react";
import type { ComponentProps } from "react";
import { hasCode } from "@/api/http";
import { Button } from "@/ui/Button";
import { Placeholder, Unloaded } from "@/ui/Placeholder";
import { useOpenSession } from "../actions";

/** Like `Unloaded`, but a preview that is put away is no fault. */
export function Unread({ query }: ComponentProps<typeof Unloaded>) {
  const open = useOpenSession();
  if (!hasCode(query.error, "not_running")) return <Unloaded query={query} />;
  return (
    <Placeholder
      title="The preview is not running"
      text={open.isSuccess ? "It was asked to start. Its data appears here when it has." : "Resume it to see its data."}
    >
      <Button look="primary" size="large" icon={Sun} busy={open.isPending} onClick={() => open.mutate()}>
        Resume
      </Button>
    </Placeholder>
  );
}
