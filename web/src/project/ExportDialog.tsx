import { useQuery } from "@tanstack/react-query";
import { FolderArchive, GitBranch, ScrollText } from "lucide-react";
import type { ProjectId, SecretFile, Secrets, SessionId } from "@/api/generated";
import { envQuery, secretsQuery } from "@/api/queries";
import { exportUrl, type ExportFormat } from "@/api/routes";
import { Dialog } from "@/ui/Dialog";
import { FormError } from "@/ui/Field";
import { Loading } from "@/ui/Placeholder";

const FORMATS = [
  { format: "zip", icon: FolderArchive, label: "Zip", hint: "The files at the latest commit." },
  { format: "bundle", icon: GitBranch, label: "Git bundle", hint: "Every commit. Open it with “git clone”." },
  { format: "ledger", icon: ScrollText, label: "Ledger", hint: "Every event. Check it with “siesta replay”." },
] as const;

function describe({ path, names, inLatestCommit }: SecretFile) {
  return `${path} (${names.join(", ") || "a private key"}${inLatestCommit ? "" : ", in an earlier commit"})`;
}

function secretsIn(format: ExportFormat, { files, inLedger }: Secrets) {
  if (format === "ledger") return inLedger;
  return files.filter((file) => format === "bundle" || file.inLatestCommit).map(describe);
}

function SecretsHeld({ held }: { held: string[] }) {
  if (held.length === 0) return null;
  return (
    <span className="mt-1.5 block rounded-lg bg-warn-wash px-2 py-1 text-small font-normal wrap-anywhere text-warn">
      It holds secrets, so keep it private: {held.join(", ")}.
    </span>
  );
}

type Props = { projectId: ProjectId; sessionId: SessionId; onClose: () => void };

export function ExportDialog({ projectId, sessionId, onClose }: Props) {
  const env = useQuery(envQuery(projectId)).data;
  const names = env ? [...new Set([...env.names, ...env.liveNames, ...env.previewNames])] : [];
  const secrets = useQuery(secretsQuery(sessionId));
  const isClean = secrets.data?.files.length === 0 && secrets.data.inLedger.length === 0;
  return (
    <Dialog
      title="Export"
      description="Take this session with you. A branch is exported from its own page. To push it, choose Git in the project’s menu."
      onClose={onClose}
    >
      {secrets.isPending && <Loading />}
      <FormError message={secrets.error && `Siesta could not look for secrets. ${secrets.error.message}`} />
      {/* No download is offered before it is known what it holds. */}
      <ul hidden={secrets.isPending} className="space-y-2">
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
                {secrets.data && <SecretsHeld held={secretsIn(format, secrets.data)} />}
              </span>
            </a>
          </li>
        ))}
      </ul>
      {names.length > 0 && (
        <p className="mt-3 text-small wrap-anywhere text-muted">
          {isClean && "Environment values stay behind. "}Where the app runs, set <code>{names.join(", ")}</code>.
        </p>
      )}
    </Dialog>
  );
}
