import { clsx } from "clsx";
import type { FailureReason } from "@/api/generated";
import type { ItemOf } from "@/log/items";
import { isPublish } from "@/log/job";
import { openModelsDialog } from "@/models/state";
import { Button, buttonClasses } from "@/ui/Button";
import { Output } from "@/ui/Output";
import { PlaceLink } from "../PlaceLink";
import { RestoreButton } from "../RestoreButton";
import { AfterFailedPublish } from "./AfterFailedPublish";
import { ContinueButton, useCanContinue } from "./Continue";
import { TryAgain, WhileLatest } from "./NextStep";

interface Wording {
  title: string;
  advice: string;
  offersModels?: boolean;
}

const WORDING: Record<FailureReason, Wording> = {
  refusal: { title: "The model declined", advice: "Put it another way, or choose another model.", offersModels: true },
  budget_exceeded: {
    title: "The turn went over its budget",
    advice: "Ask for less at a time, or see “Mode and caps” in the project’s menu.",
  },
  plan_cap_reached: {
    title: "The turn stopped at the plan’s cap",
    advice: "Nothing more is spent until you allow it.",
  },
  cancelled: { title: "You stopped this turn", advice: "The code is as it was at the last commit." },
  sandbox_unavailable: {
    title: "The sandbox was unavailable",
    advice: "Try again. If it keeps happening, run “siesta doctor”.",
  },
  model_unavailable: {
    title: "The model was unavailable",
    advice: "Try again, or check the model and its key.",
    offersModels: true,
  },
  merge_refused: { title: "The merge was not made", advice: "The code is as it was at the last commit." },
  internal: { title: "Something went wrong in Siesta", advice: "Try again. The server’s output has the details." },
  other: { title: "The turn failed", advice: "Try again." },
};

const UNPUBLISHED: Wording = { title: "Publishing failed", advice: "Visitors see what they saw before." };

export function Failure({ item: { failure, job } }: { item: ItemOf<"failure"> }) {
  const stopped = failure.reason === "cancelled";
  const unpublished = isPublish(job) && !stopped;
  const { title, advice, offersModels } = unpublished ? UNPUBLISHED : (WORDING[failure.reason] ?? WORDING.other);
  const canContinue = useCanContinue(job);
  return (
    <div className="py-2">
      <article
        aria-label="Failed turn"
        className={clsx("space-y-1 rounded-xl p-3.5", stopped ? "bg-well" : "bg-bad-wash")}
      >
        <h2 className={clsx("font-semibold", !stopped && "text-bad")}>{title}</h2>
        {unpublished && <Output label="Why it failed" text={failure.message} fromEnd />}
        {!stopped && !unpublished && <p className="wrap-anywhere whitespace-pre-wrap">{failure.message}</p>}
        <p className="text-small text-muted">
          {advice} {failure.shelfSha && "Its unfinished work is on a shelf."}{" "}
          {canContinue && "“Continue” picks up where it stopped."}
        </p>
        <div className="flex flex-wrap gap-2 pt-1.5 empty:hidden">
          {canContinue && <ContinueButton job={job} />}
          <WhileLatest job={job}>
            {unpublished ? <AfterFailedPublish job={job} /> : <TryAgain job={job} />}
            {failure.shelfSha && !job.resolves && (
              <RestoreButton commit={failure.shelfSha}>Restore the shelf</RestoreButton>
            )}
          </WhileLatest>
          {offersModels && <Button onClick={openModelsDialog}>Models</Button>}
          {failure.shelfSha && (
            <PlaceLink to={{ view: "diffs", commit: failure.shelfSha }} className={buttonClasses("plain", "small")}>
              View the shelf
            </PlaceLink>
          )}
        </div>
      </article>
    </div>
  );
}
