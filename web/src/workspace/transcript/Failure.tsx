import { clsx } from "clsx";
import { KeyRound } from "lucide-react";
import { useMe } from "@/api/queries";
import type { ItemOf } from "@/log/items";
import { isPublish, type Job } from "@/log/job";
import { openModelsOn } from "@/models/state";
import { describeFailure } from "@/project/failureWords";
import { Button } from "@/ui/Button";
import { Output } from "@/ui/Output";
import { WithCode } from "@/ui/WithCode";
import { PlaceLink } from "../PlaceLink";
import { RestoreButton } from "../RestoreButton";
import { onlyFor } from "../roles";
import { AfterFailedPublish } from "./AfterFailedPublish";
import { ContinueButton, useCanContinue } from "./Continue";
import { TryAgain, WhileLatest } from "./NextStep";

export function Failure({ item: { failure, job } }: { item: ItemOf<"failure"> }) {
  const stopped = failure.reason === "cancelled";
  const unpublished = isPublish(job) && !stopped;
  const { title, advice, remedy } = describeFailure(job) ?? { title: "The turn failed", advice: "" };
  const isOperatorsKey = useMe()?.operator === false && remedy === "key" && job.payer === "operator";
  const canContinue = useCanContinue(job);
  return (
    <div className="py-2">
      <article
        aria-label="Failed turn"
        className={clsx("space-y-1 rounded-xl p-3.5", stopped ? "bg-well" : "bg-bad-wash")}
      >
        <h2 className={clsx("font-semibold", !stopped && "text-bad")}>{title}</h2>
        {unpublished && <Output label="Why it failed" text={failure.message} fromEnd />}
        {!stopped && !unpublished && (
          <p className="wrap-anywhere whitespace-pre-wrap">
            <WithCode text={failure.message} />
          </p>
        )}
        <p className="text-small text-muted">
          {isOperatorsKey ? "The key is the operator’s. Ask them to replace it, or give one of your own." : advice}{" "}
          {failure.shelfSha && "Its unfinished work is on a shelf."}{" "}
          {canContinue && "“Continue” picks up where it stopped."}{" "}
          {failure.shelfSha && <PlaceLink to={{ view: "diffs", commit: failure.shelfSha }}>View the shelf</PlaceLink>}
        </p>
        <div className="flex flex-wrap gap-2 pt-1.5 empty:hidden">
          {remedy === "key" && <ModelButton job={job} forKey />}
          {canContinue && <ContinueButton job={job} look={remedy === "key" ? "plain" : "primary"} />}
          <WhileLatest job={job}>
            {unpublished ? <AfterFailedPublish job={job} /> : <TryAgain job={job} />}
            {failure.shelfSha && !job.resolves && (
              <RestoreButton commit={failure.shelfSha}>Restore the shelf</RestoreButton>
            )}
          </WhileLatest>
          {remedy === "model" && <ModelButton job={job} />}
        </div>
      </article>
    </div>
  );
}

export const ModelButton = onlyFor("editor", function ModelButton({ job, forKey }: { job: Job; forKey?: boolean }) {
  return (
    <Button
      look={forKey ? "primary" : "plain"}
      icon={KeyRound}
      aria-haspopup="dialog"
      onClick={() => openModelsOn(job.turns.at(-1)?.model ?? job.model)}
    >
      {forKey ? "Replace the key" : "Models"}
    </Button>
  );
});
