import { useQuery } from "@tanstack/react-query";
import { liveQuery } from "@/api/queries";
import type { Job } from "@/log/job";
import { Button, buttonClasses } from "@/ui/Button";
import { LiveLogLinkIfWritten } from "../LiveLogLink";
import { useProjectId, useWorkspace, useWorkspaceStore } from "../store";
import { TryAgain } from "./NextStep";
import { onlyFor } from "../roles";

/** Trying a held release again would only hold it again, so that one leads to the owner's decision. */
export const AfterFailedPublish = onlyFor("owner", function AfterFailedPublish({ job: { jobId } }: { job: Job }) {
  const store = useWorkspaceStore();
  // A row keeps its job as it was at the failure.
  const job = useWorkspace(({ log }) => log.jobs.get(jobId));
  const held = useQuery(liveQuery(useProjectId())).data?.app?.held;
  if (!job || job.servedLater) return null;

  if (held?.releaseId === jobId)
    return (
      <Button aria-haspopup="dialog" onClick={() => store.setState({ publishShown: true })}>
        See what would be lost
      </Button>
    );
  return (
    <>
      <TryAgain job={job} />
      <LiveLogLinkIfWritten job={job} className={buttonClasses("plain", "small")} />
    </>
  );
});
