import { Moon, ShieldCheck, Sun, TriangleAlert } from "lucide-react";
import { Link } from "wouter";
import type { LiveApp } from "@/api/generated";
import { count, formatBytes } from "@/lib/format";
import { Badge } from "@/ui/Badge";
import { Button } from "@/ui/Button";
import { Disclosure } from "@/ui/Disclosure";
import { Row, Rows } from "@/ui/Section";
import { LiveLogLink } from "../LiveLogLink";
import { placeHref } from "../place";
import { useProjectId } from "../store";
import { useBecomeAdmin } from "../useBecomeAdmin";
import { Hosts } from "./Hosts";
import { describeSchedule } from "./schedule";

interface Props {
  app: LiveApp;
  /** Whether visitors reach this server. Its data stays when they do not. */
  isServed: boolean;
  onLeave: () => void;
}

export function Server({ app, isServed, onLeave }: Props) {
  const { trouble, dataBytes, maxDataBytes, hosts, tasks } = app;
  return (
    <section aria-label="Server" className="space-y-2 border-t pt-4 text-small">
      <div className="flex items-center gap-2">
        <h3 className="text-sm font-medium">Server</h3>
        <State app={app} isServed={isServed} />
      </div>
      {!isServed && <p>Visitors do not reach a server just now. Its data is kept.</p>}
      {isServed && !trouble && <p>It sleeps while nobody uses it, which is normal. The next visit wakes it.</p>}
      <p>
        {dataBytes > 0
          ? `Its data takes ${formatBytes(dataBytes)} of the ${formatBytes(maxDataBytes)} allowed.`
          : `Its data may take up to ${formatBytes(maxDataBytes)}.`}
      </p>
      <p className="flex flex-wrap gap-x-4">
        <Link href={placeHref({ view: "data", side: "live" })} onClick={onLeave} className="link">
          See the live data
        </Link>
        <LiveLogLink onClick={onLeave} />
      </p>
      {app.canSendMail ? (
        <p>It can send mail, through the mail server that Siesta was given.</p>
      ) : (
        <p>
          It can’t send mail, not even to reset a password. For that, whoever runs Siesta has to set{" "}
          <code>SIESTA_SMTP_URL</code>.
        </p>
      )}
      {isServed && app.hasAdminLink && <BecomeAdmin />}
      <div className="rounded-xl border p-1">
        <Disclosure summary={`Outside services that it may reach: ${hosts.length || "none"} approved`}>
          <Hosts hosts={hosts} />
        </Disclosure>
        {isServed && tasks.length > 0 && (
          <Disclosure summary={count(tasks.length, "scheduled task")}>
            <p>The app’s code declares these. Siesta wakes it to run them.</p>
            <Rows>
              {tasks.map((task) => (
                <Row key={task.name} title={task.name} detail={describeSchedule(task)} />
              ))}
            </Rows>
          </Disclosure>
        )}
      </div>
    </section>
  );
}

function State({ app, isServed }: Omit<Props, "onLeave">) {
  if (app.trouble)
    return (
      <Badge tone="bad">
        <TriangleAlert />
        In trouble
      </Badge>
    );
  if (!isServed) return <Badge>Not published</Badge>;
  return (
    <Badge tone={app.isAwake ? "good" : "neutral"}>
      {app.isAwake ? <Sun /> : <Moon />}
      {app.isAwake ? "Awake" : "Asleep"}
    </Badge>
  );
}

function BecomeAdmin() {
  const becomeAdmin = useBecomeAdmin({ side: "live", projectId: useProjectId() });
  return (
    <div className="flex items-center gap-3">
      <Button icon={ShieldCheck} busy={becomeAdmin.isPending} onClick={becomeAdmin.open}>
        Become admin
      </Button>
      <p className="text-muted">Opens a one-time link that makes you an admin of the live app.</p>
    </div>
  );
}
