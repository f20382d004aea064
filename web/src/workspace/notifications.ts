// Which events of an open workspace its tab gives notice of.

import type { SessionEvent } from "@/api/generated";
import { meQuery, queryClient } from "@/api/queries";
import { headlineOf, type Job } from "@/log/job";
import type { Log } from "@/log/log";
import { isRunning, titleOfPlan } from "@/log/plan";
import { notifyInTab } from "@/notifications/inTab";
import { hasPush } from "@/notifications/push";
import { explainEnding, jobStatus, planStatus } from "@/project/status";

const LONGEST_QUOTE = 120;

/** The log already has the event. */
export function notifyOf(event: SessionEvent, log: Log) {
  const { type, payload } = event;
  const [job, plan] = [log.jobs.of(event), log.plans.latest()];
  const tag = `${event.sessionId}:${event.seq}`;

  function notify({ author }: Job, title: string, body: string) {
    // The server pushes to a job's author, and once is enough.
    const isPushed = hasPush() && author?.userId === queryClient.getQueryData(meQuery.queryKey)?.userId;
    if (!isPushed) notifyInTab(title, body, tag);
  }

  if (type === "approval.requested" && job) notify(job, jobStatus(job).label, payload.command.slice(0, LONGEST_QUOTE));
  // A running plan speaks for the jobs on its way.
  if (type === "job.completed" && job?.startedAt && !job.startedPlan && !isRunning(plan))
    notify(job, jobStatus(job).label, `${explainEnding(job)}\n${headlineOf(job).slice(0, LONGEST_QUOTE)}`);
  if (!plan) return;
  if (type === "plan.paused" && payload.reason !== "owner") notify(plan.origin, planStatus(plan).label, payload.text);
  if (type === "plan.completed" && payload.outcome === "verified")
    notify(plan.origin, planStatus(plan).label, titleOfPlan(plan).slice(0, LONGEST_QUOTE));
}
