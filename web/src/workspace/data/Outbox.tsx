import { useQuery } from "@tanstack/react-query";
import { RotateCw } from "lucide-react";
import { formatExactMoment } from "@/lib/format";
import { IconButton } from "@/ui/Button";
import { Placeholder } from "@/ui/Placeholder";
import { useSessionId } from "../store";
import { MailText } from "./MailText";
import { outboxQuery } from "./queries";
import { Unread } from "./Unread";

export function Outbox() {
  const query = useQuery(outboxQuery(useSessionId()));
  if (!query.data || query.error) return <Unread query={query} />;
  const { mails } = query.data;

  return (
    <div className="flex h-full flex-col">
      <div className="flex shrink-0 items-center gap-2 border-b p-2 text-small">
        <IconButton label="Refresh" icon={RotateCw} busy={query.isFetching} onClick={() => void query.refetch()} />
        <p>Mail that the preview tried to send. None of it was really sent.</p>
      </div>
      {mails.length === 0 ? (
        <Placeholder title="No mail" text="When the preview sends some, such as a password reset, it lands here." />
      ) : (
        <ul tabIndex={0} aria-label="Mail" className="min-h-0 flex-1 divide-y overflow-y-auto -outline-offset-2">
          {mails.map(({ to, subject, text, at }, index) => (
            <li key={mails.length - index} className="space-y-1 px-4 py-3 wrap-anywhere">
              <h2 className="font-semibold">{subject || "No subject"}</h2>
              <p className="text-xs text-muted">
                To {to.join(", ")}, {formatExactMoment(at)}
              </p>
              <MailText text={text} ownOrigin={location.origin} />
            </li>
          ))}
        </ul>
      )}
    </div>
  );
}
