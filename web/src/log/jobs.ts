import type { CommitSha, JobId, SessionEvent } from "@/api/generated";
import { applyToJob, askedJob, isCheck, isPublish, ownCommitsOf, repairsOf, type Job } from "./job";
import { headingOf } from "./planTitle";

const leavesNoTrace = (job: Job) => isPublish(job) || isCheck(job) || (job.outcome !== null && job.turns.length === 0);

/** Every job of a session. An event touches one job, however many there are. */
export class Jobs {
  readonly #byId = new Map<JobId, Job>();
  readonly #byRequestKey = new Map<string, JobId>();
  readonly #queued = new Set<JobId>();
  readonly #unfinished = new Set<JobId>();
  #currentId: JobId | null = null;

  get(id: JobId | null | undefined): Job | undefined {
    return id ? this.#byId.get(id) : undefined;
  }

  /** In the order asked. */
  all(): Job[] {
    return [...this.#byId.values()];
  }

  /** The open job, or else the last one that ran. */
  current(): Job | undefined {
    return this.get(this.#currentId);
  }

  queued(): Job[] {
    return [...this.#queued].flatMap((id) => this.get(id) ?? []);
  }

  /** The open job, and then those that wait behind it. */
  unfinished(): Job[] {
    return [...this.#unfinished].flatMap((id) => this.get(id) ?? []);
  }

  /** The job whose work a commit is. A later one may have checked it. */
  thatMade(commit: CommitSha): Job | undefined {
    return this.all().find((job) => ownCommitsOf(job).includes(commit));
  }

  /** Checking a checkpoint again does not make it another. */
  firstCheckpoints(): Map<CommitSha, JobId> {
    const first = new Map<CommitSha, JobId>();
    for (const { checkpoint, jobId } of this.#byId.values())
      if (checkpoint && !first.has(checkpoint)) first.set(checkpoint, jobId);
    return first;
  }

  /** The job whose failed turn can be carried on. The twin of `to_carry_on` in events/src/unfinished.rs. */
  toCarryOn(): Job | undefined {
    const latest = this.all().findLast((job) => !leavesNoTrace(job));
    if (!latest?.outcome || !latest.turns.at(-1)?.failure) return undefined;
    const isMerging = latest.resolves && repairsOf(latest) === 0;
    return latest.model === null || isMerging ? undefined : latest;
  }

  sentWith(requestKey: string): Job | undefined {
    return this.get(this.#byRequestKey.get(requestKey));
  }

  /** The job that the event names, or else the current one. */
  of({ payload }: SessionEvent): Job | undefined {
    // An event of a later version may have any payload at all.
    return this.get((payload as { jobId?: JobId } | null)?.jobId ?? this.#currentId);
  }

  /** `latestCommit` is the one that the log last named before this event. */
  apply(event: SessionEvent, latestCommit: CommitSha | null) {
    if (event.type === "user.message" || event.type === "change.requested") {
      const asked = askedJob(event);
      const { attachments, carriesOut } = this.get(asked.continues) ?? asked;
      const accepted = event.type === "user.message" ? this.get(event.payload.acceptedPlan) : undefined;
      this.#byId.set(asked.jobId, { ...asked, attachments, carriesOut: accepted?.planTitle ?? carriesOut });
      this.#unfinished.add(asked.jobId);
      if (asked.requestKey !== null) this.#byRequestKey.set(asked.requestKey, asked.jobId);
      return;
    }
    if (event.type === "site.published") this.#noteServed(event.payload.releaseId);
    const job = this.of(event);
    if (!job || job.outcome) return;

    this.#byId.set(job.jobId, applyToJob(job, event, latestCommit));
    if (event.type === "plan.proposed") this.#namePlan(job.jobId, event.payload.text);
    if (event.type === "user.steered" && event.payload.requestKey !== null)
      this.#byRequestKey.set(event.payload.requestKey, job.jobId);
    if (event.type === "job.queued") this.#queued.add(job.jobId);
    if (event.type === "job.started") this.#currentId = job.jobId;
    if (event.type === "job.started" || event.type === "job.completed") this.#queued.delete(job.jobId);
    if (event.type === "job.completed") this.#unfinished.delete(job.jobId);
  }

  /** A plan with no heading keeps the name of the draft that it revises, or else takes that of the request. */
  #namePlan(jobId: JobId, text: string) {
    const job = this.get(jobId);
    if (!job) return;
    const isFruitless = (other: Job) => other.startedAt === null || (other.mode === "plan" && other.plan === null);
    const before = this.all().findLast((other) => other.askedSeq < job.askedSeq && !isFruitless(other));
    this.#byId.set(jobId, { ...job, planTitle: headingOf(text) ?? before?.planTitle ?? job.objective });
  }

  #noteServed(releaseId: JobId) {
    const builder = this.get(releaseId);
    if (builder?.outcome === "abandoned") this.#byId.set(releaseId, { ...builder, servedLater: true });
  }
}
