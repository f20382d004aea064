import { FolderArchive, GitBranch, ScrollText } from "lucide-react";
import type { SessionId } from "@/api/generated";
import { exportUrl } from "@/api/routes";
import { Dialog } from "@/ui/Dialog";

const FORMATS = [
  { format: "zip", icon: FolderArchive, label: "Zip", hint: "The files at the latest commit." },
  { format: "bundle", icon: GitBranch, label: "Git bundle", hint: "Every commit. Open it with “git clone”." },
  { format: "ledger", icon: ScrollText, label: "Ledger", hint: "Every event. Check it with “siesta replay”." },
] as const;

export function ExportDialog({ sessionId, onClose }: { sessionId: SessionId; onClose: () => void }) {
  return (
    <Dialog
      title="Export"
      description="Take this session with you. A branch is exported from its own page."
      onClose={onClose}
    >
      <ul className="space-y-2">
        {FORMATS.map(({ format, icon: Icon, label, hint }) => (
          <li key={format}>
            <a
              href={exportUrl(sessionId, format)}
              download
              className="flex items-center gap-3 rounded-xl border p-3 font-medium hover:bg-hover"
            >
              <Icon className="size-5! text-muted" />
              <span>
                {label}
                <span className="block text-small font-normal text-muted">{hint}</span>
              </span>
            </a>
          </li>
        ))}
      </ul>
    </Dialog>
  );
}
