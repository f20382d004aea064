import { Loading } from "@/ui/Placeholder";
import { CheckAgainOffer } from "../jobs/CheckAgain";
import { JobStrip } from "../jobs/JobStrip";
import { PlanDialogs } from "../plan/PlanDialogs";
import { PlanQuestion } from "../plan/PlanQuestion";
import { useWorkspace } from "../store";
import { Transcript } from "../transcript/Transcript";
import { Composer } from "./Composer";
import { NotificationOffer } from "./NotificationOffer";
import { Queue } from "./Queue";
import { useProject } from "../session";

export function Chat() {
  const loaded = useWorkspace((state) => state.loaded);
  const project = useProject();
  return (
    <section aria-label="Chat" className="flex h-full flex-col">
      <JobStrip />
      <div className="relative min-h-0 flex-1">{loaded ? <Transcript /> : <Loading />}</div>
      <div className="relative space-y-2 px-3 pb-3">
        <NotificationOffer />
        {loaded && <CheckAgainOffer />}
        <PlanQuestion />
        {loaded && <Queue />}
        {project?.role === "viewer" ? <ViewOnly owner={project.ownerEmail} /> : <Composer />}
      </div>
      <PlanDialogs />
    </section>
  );
}

function ViewOnly({ owner }: { owner: string | null }) {
  return (
    <p className="rounded-xl bg-well px-3 py-2 text-small wrap-anywhere text-muted">
      You can view this project. To ask for changes, have {owner ?? "the operator"} let you edit it.
    </p>
  );
}
