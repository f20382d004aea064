import type { JobId, SessionEvent } from "@/api/generated";
import { planIdOf, type Job } from "./job";
import { applyToPlan, startedPlan, type Plan } from "./plan";

/** Every plan of a session. Only the latest can be open, and the earlier ones are kept for their cards. */
export class Plans {
  readonly #byId = new Map<JobId, Plan>();
  #latestId: JobId | undefined;

  get(id: JobId | undefined): Plan | undefined {
    return id ? this.#byId.get(id) : undefined;
  }

  latest(): Plan | undefined {
    return this.get(this.#latestId);
  }

  /** The one that is running or paused. */
  open(): Plan | undefined {
    const latest = this.latest();
    return latest?.outcome ? undefined : latest;
  }

  /** The open plan, if the job drew it up or works for it. */
  openFor(job: Job): Plan | undefined {
    return planIdOf(job) === this.#latestId ? this.open() : undefined;
  }

  /** `job` is the event's job, with the event already applied. */
  apply(event: SessionEvent, job: Job | undefined) {
    if (event.type === "plan.started" && job) {
      this.#latestId = event.payload.planId;
      this.#byId.set(event.payload.planId, startedPlan(event.payload, job));
      return;
    }
    const latest = this.latest();
    if (latest) this.#byId.set(latest.planId, applyToPlan(latest, event, job));
  }
}
