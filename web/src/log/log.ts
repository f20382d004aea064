import type { CheckResult, CommitSha, Seq, SessionEvent } from "@/api/generated";
import { Jobs } from "./jobs";
import { Plans } from "./plans";
import { applyToPreview, type Preview } from "./preview";
import { applyToStall, NO_STALL } from "./stall";
import { Transcript } from "./transcript";

const SERVER_CODE = /^(server|api|backend)[/.]/;

/** The browser's one copy of a session's log, and the folds over it. */
export class Log {
  readonly #events: SessionEvent[] = [];
  readonly jobs = new Jobs();
  readonly plans = new Plans();
  readonly transcript = new Transcript();
  preview: Preview | null = null;
  stall = NO_STALL;
  latestCommit: CommitSha | null = null;
  /** Whether any verification of the latest commit has completed, passing or not. */
  latestCommitHasVerdict = false;
  latestChecks: readonly CheckResult[] | null = null;
  latestCheckpoint: CommitSha | null = null;
  /** The latest commit that changed the app's server, of which hot reloading tells a page nothing. */
  latestServerCommit: CommitSha | null = null;
  #changesServer = false;

  /** The replay cursor. */
  get head(): Seq {
    return this.#events.length;
  }

  at(seq: Seq): SessionEvent | undefined {
    return this.#events[seq - 1];
  }

  after(seq: Seq, through = this.head): SessionEvent[] {
    return this.#events.slice(seq, through);
  }

  /** Takes the next event, and no other. */
  append(event: SessionEvent): "appended" | "repeat" | "gap" {
    if (event.seq <= this.head) return "repeat";
    if (event.seq > this.head + 1) return "gap";

    this.#events.push(event);
    this.jobs.apply(event, this.latestCommit);
    const job = this.jobs.of(event);
    this.plans.apply(event, job);
    this.transcript.apply(event, job, this.plans.latest());
    this.preview = applyToPreview(this.preview, event);
    this.stall = applyToStall(this.stall, event);
    if (event.type === "turn.started") this.#changesServer = false;
    if (event.type === "file.changed") this.#changesServer ||= SERVER_CODE.test(event.payload.path);
    if (event.type === "turn.completed") this.#noteCommit(event.payload.commitSha);
    if (event.type === "verification.completed") {
      this.latestCommitHasVerdict = true;
      this.latestChecks = event.payload.checks;
    }
    if (event.type === "job.checkpointed") this.latestCheckpoint = event.payload.commitSha;
    return "appended";
  }

  #noteCommit(commit: CommitSha | null) {
    if (commit === null || commit === this.latestCommit) return;
    this.latestCommit = commit;
    if (this.#changesServer) this.latestServerCommit = commit;
    this.latestCommitHasVerdict = false;
  }
}
