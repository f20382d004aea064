import { Link } from "lucide-react";
import { useState } from "react";
import { api } from "@/api/routes";
import { Button } from "@/ui/Button";
import { Dialog } from "@/ui/Dialog";
import { AppAddress } from "../AppAddress";
import { ReplaceAddress } from "../ReplaceAddress";
import { useSessionId } from "../store";

export function PublicAddress({ url }: { url: string }) {
  const sessionId = useSessionId();
  const [open, setOpen] = useState(false);
  const isLocal = new URL(url).hostname.endsWith(".localhost");
  return (
    <>
      <Button look="quiet" icon={Link} title="Anyone who has the address can open it" onClick={() => setOpen(true)}>
        Public link
      </Button>
      {open && (
        <Dialog
          title="This preview’s link is public"
          description="The preview is the app as it is being built, and is not the published app. Anyone who has its address can use the app and read its pages’ code, with no sign-in. If it has reached the wrong person, replace it."
          onClose={() => setOpen(false)}
        >
          <div className="space-y-2">
            <AppAddress url={url} />
            {isLocal && (
              <p className="text-small text-muted">
                This address works only on this computer. To give the app to others, choose “Publish”, which says how.
              </p>
            )}
            <ReplaceAddress replace={() => api.replacePreviewAddress(sessionId)} />
          </div>
        </Dialog>
      )}
    </>
  );
}
