import { useQuery } from "@tanstack/react-query";
import { Link } from "wouter";
import { api } from "@/api/routes";
import type { Job } from "@/log/job";
import { placeHref } from "./place";
import { useProjectId } from "./store";
import { onlyFor } from "./roles";

interface Props {
  className?: string;
  onClick?: () => void;
}

export const LiveLogLink = onlyFor("owner", function LiveLogLink({ className = "link", onClick }: Props) {
  return (
    <Link href={placeHref({ view: "data", side: "live", pane: "log" })} className={className} onClick={onClick}>
      Read the live log
    </Link>
  );
});

/** A release that does not start says why in the live log. A build that fails has written nothing there. */
export const LiveLogLinkIfWritten = onlyFor(
  "owner",
  function LiveLogLinkIfWritten({ job, ...link }: Props & { job: Job }) {
    const projectId = useProjectId();
    const { data: isWritten } = useQuery({
      queryKey: ["live log written", projectId, job.jobId],
      async queryFn() {
        const { entries } = await api.liveLog(projectId);
        return entries.some(({ at }) => Date.parse(at) >= Date.parse(job.startedAt ?? job.askedAt));
      },
      staleTime: Infinity,
      gcTime: 0,
      enabled: job.outcome !== null,
    });
    return isWritten ? <LiveLogLink {...link} /> : null;
  },
);
