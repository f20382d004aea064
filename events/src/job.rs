//! The job fold. A job has no table of record: this is its state.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use ts_rs::TS;
use utoipa::ToSchema;

use crate::{
    Body, ChangeKind, CheckResult, CommitSha, EffectKind, Event, FailureReason, JobId, JobKind, JobOutcome, NoticeCode,
    PauseReason, Payer, PolicyMode, Seq, Spend, Turn, TurnEnding, UserId,
    payload::{ApprovalRequested, ChangeRequested, Image, JobWaiting, MergeTried, PlanPart, ReviewCompleted},
};

pub const MAX_REPAIRS: u32 = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum JobPhase {
    Queued,
    Working,
    Verifying,
    Repairing,
    Paused,
    Ended,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Job {
    pub id: JobId,
    pub kind: JobKind,
    pub message_seq: Seq,
    /// When it was asked for or, if it was queued, when its turn came.
    pub started_at: DateTime<Utc>,
    /// Who asked for it, and so whose key or allowance pays.
    pub author: Option<UserId>,
    pub payer: Payer,
    pub images: Vec<Image>,
    pub objective: String,
    /// What the owner added while it ran.
    pub steers: Vec<String>,
    /// Only a build and a second look have a model.
    pub model: Option<String>,
    /// Every other kind of job is asked for with one of these.
    pub change: Option<ChangeRequested>,
    /// The commit from a remote that a pull merges, or a build that resolves its conflicts.
    pub merges: Option<CommitSha>,
    /// The latest try at that, and how many there have been.
    pub merge: Option<MergeTried>,
    pub merge_tries: u32,
    pub mode: PolicyMode,
    pub plan: Option<String>,
    pub part: Option<PlanPart>,
    /// The job whose failed turn this one carries on.
    pub continues: Option<JobId>,
    /// Its first turn is held to the rules of a repair.
    pub continues_a_repair: bool,
    pub review: Option<ReviewCompleted>,
    pub started: bool,
    pub paused: Option<PauseReason>,
    pub max_repairs: u32,
    pub cancel_requested: bool,
    /// The user's turn, then each repair.
    pub turns: Vec<Turn>,
    pub lost_model_calls: u32,
    pub lost_sandboxes: u32,
    pub restarted_sandboxes: u32,
    /// The latest wait, until the job gets further.
    pub waiting: Option<JobWaiting>,
    /// How many waits in a row that makes.
    pub waits: u32,
    pub checkpoint: Option<CommitSha>,
    pub outcome: Option<JobOutcome>,
    verifying: bool,
}

/// What a person is shown of a job. The browser's fold makes the same from the same events.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct JobView {
    pub job_id: JobId,
    pub objective: String,
    /// `null` for a change.
    pub model: Option<String>,
    pub change: Option<ChangeKind>,
    pub mode: PolicyMode,
    /// The request that waits for an answer.
    pub approval: Option<ApprovalRequested>,
    pub plan: Option<String>,
    /// What it does for a plan of milestones.
    pub part: Option<PlanPart>,
    /// The job whose failed turn it carries on.
    pub continues: Option<JobId>,
    /// It is a second look, whose own cost is `spend`.
    pub is_review: bool,
    pub review: Option<ReviewCompleted>,
    pub phase: JobPhase,
    /// What it waits for, if anything.
    pub waiting: Option<JobWaiting>,
    pub repairs: u32,
    pub cancel_requested: bool,
    pub outcome: Option<JobOutcome>,
    pub failure: Option<FailureReason>,
    pub commits: Vec<CommitSha>,
    pub checkpoint: Option<CommitSha>,
    /// The latest verification's.
    pub checks: Vec<CheckResult>,
    /// The user's turn alone.
    pub spend: Spend,
    pub repair_spend: Spend,
}

impl Job {
    pub fn is_open(&self) -> bool {
        self.started && self.outcome.is_none()
    }

    pub fn running_turn(&self) -> Option<&Turn> {
        self.turns.last().filter(|turn| turn.ending.is_none())
    }

    /// A tool call's, or after the turn has ended, that of its checks.
    pub fn open_approval(&self) -> Option<&ApprovalRequested> {
        self.turns.last()?.open_approval()
    }

    pub fn has_failed(&self) -> bool {
        self.failure().is_some()
    }

    /// The first check that failed in the latest verification.
    pub fn failed_check(&self) -> Option<&CheckResult> {
        self.turns.iter().rev().find_map(|turn| turn.verification.as_ref())?.failure()
    }

    /// Why its last turn failed, if it did.
    pub fn failure(&self) -> Option<FailureReason> {
        match self.turns.last()?.ending {
            Some(TurnEnding::Failed(reason)) => Some(reason),
            _ => None,
        }
    }

    /// Whether its latest turn is the one that merges. A repair only builds on that.
    pub fn is_merging(&self) -> bool {
        self.merges.is_some() && self.repairs() == 0
    }

    /// Whether its latest turn is a reviewer's. The repairs that follow are a builder's.
    pub fn is_reviewing(&self) -> bool {
        self.kind == JobKind::Review && self.repairs() == 0
    }

    pub fn has_sent_work_back(&self) -> bool {
        self.review.as_ref().is_some_and(|review| !review.failed_flows.is_empty())
    }

    /// Whether it carries a failed turn on, and has yet to be given that turn's work.
    pub fn must_unshelve(&self) -> bool {
        self.continues.is_some() && !self.turns.first().is_some_and(|turn| turn.is_unshelved)
    }

    /// The paths at which a pull has stopped.
    pub fn pull_conflicts(&self) -> &[String] {
        self.merge.as_ref().filter(|_| self.kind == JobKind::Pull).map_or(&[], |merge| &merge.conflicts)
    }

    pub fn repairs(&self) -> u32 {
        self.turns.len().saturating_sub(1) as u32
    }

    pub fn spend(&self) -> Spend {
        sum_spend(&self.turns)
    }

    pub fn commits(&self) -> impl Iterator<Item = &CommitSha> {
        self.turns.iter().filter_map(|turn| match &turn.ending {
            Some(TurnEnding::Completed(commit)) => commit.as_ref(),
            _ => None,
        })
    }

    pub fn phase(&self) -> JobPhase {
        match self {
            Self { outcome: Some(_), .. } => JobPhase::Ended,
            Self { started: false, .. } => JobPhase::Queued,
            Self { paused: Some(_), .. } => JobPhase::Paused,
            Self { verifying: true, .. } => JobPhase::Verifying,
            _ if self.repairs() > 0 => JobPhase::Repairing,
            _ => JobPhase::Working,
        }
    }

    pub fn view(&self) -> JobView {
        let (first, repairs) = self.turns.split_at(self.turns.len().min(1));
        let verification = self.turns.iter().rev().find_map(|turn| turn.verification.as_ref());
        JobView {
            job_id: self.id,
            objective: self.objective.clone(),
            model: self.model.clone(),
            change: self.change.as_ref().map(|change| change.kind),
            mode: self.mode,
            approval: self.open_approval().cloned(),
            plan: self.plan.clone(),
            part: self.part,
            continues: self.continues,
            is_review: self.kind == JobKind::Review,
            review: self.review.clone(),
            phase: self.phase(),
            waiting: self.waiting.clone(),
            repairs: self.repairs(),
            cancel_requested: self.cancel_requested,
            outcome: self.outcome,
            failure: self.failure(),
            commits: self.commits().cloned().collect(),
            checkpoint: self.checkpoint.clone(),
            checks: verification.map(|verification| verification.checks.clone()).unwrap_or_default(),
            spend: sum_spend(first),
            repair_spend: sum_spend(repairs),
        }
    }

    /// The job that a `user.message` or a `change.requested` asks for.
    pub fn asked_by(event: &Event) -> Option<Self> {
        let kind = JobKind::asked_by(&event.body)?;
        let (id, objective) = event.body.objective()?;
        let mut job = Self {
            id,
            kind,
            message_seq: event.seq,
            started_at: event.created_at,
            author: event.body.author().map(|author| author.user_id),
            payer: Payer::default(),
            images: Vec::new(),
            objective: objective.into(),
            steers: Vec::new(),
            model: None,
            change: None,
            merges: None,
            merge: None,
            merge_tries: 0,
            mode: PolicyMode::Auto,
            plan: None,
            part: None,
            continues: None,
            continues_a_repair: false,
            review: None,
            started: false,
            paused: None,
            max_repairs: MAX_REPAIRS,
            cancel_requested: false,
            turns: Vec::new(),
            lost_model_calls: 0,
            lost_sandboxes: 0,
            restarted_sandboxes: 0,
            waiting: None,
            waits: 0,
            checkpoint: None,
            outcome: None,
            verifying: false,
        };
        match &event.body {
            Body::UserMessage(message) => {
                job.model = Some(message.model.clone());
                job.mode = message.mode;
                job.payer = message.payer;
                job.images.clone_from(&message.images);
                job.merges.clone_from(&message.merges);
                job.part = message.part;
                job.continues = message.continues;
            }
            Body::ChangeRequested(change) => {
                job.merges = (kind == JobKind::Pull).then(|| change.commit_sha.clone());
                job.change = Some(change.clone());
            }
            _ => {}
        }
        Some(job)
    }

    /// Takes any later event of the session, and passes over those of other jobs.
    pub fn apply(&mut self, event: &Event) {
        if !event.body.job_id().map_or(self.is_open(), |named| named == self.id) {
            return;
        }
        if ends_a_wait(&event.body) {
            self.waiting = None;
            self.waits = 0;
        }
        match &event.body {
            Body::JobWaiting(waiting) if !self.cancel_requested => {
                self.waiting = Some(waiting.clone());
                self.waits += 1;
            }
            Body::JobStarted(started) => {
                self.started = true;
                self.started_at = event.created_at;
                self.max_repairs = started.max_repairs;
                self.objective.clone_from(&started.objective);
            }
            Body::MessageEdited(edited) => self.objective.clone_from(&edited.text),
            Body::UserSteered(steer) => self.steers.push(steer.text.clone()),
            Body::PlanProposed(plan) => self.plan = Some(plan.text.clone()),
            Body::ReviewCompleted(review) => self.review = Some(review.clone()),
            Body::MergeTried(tried) => {
                self.merge = Some(tried.clone());
                self.merge_tries += 1;
            }
            Body::JobCancelRequested(_) => self.cancel_requested = true,
            Body::JobPaused(paused) => self.paused = Some(paused.reason),
            Body::JobContinued(_) => self.paused = None,
            Body::JobCheckpointed(checkpoint) => self.checkpoint = Some(checkpoint.commit_sha.clone()),
            Body::JobCompleted(completed) => self.outcome = Some(completed.outcome),
            Body::VerificationStarted(_) => self.verifying = true,
            Body::TurnStarted(_) => {
                self.verifying = false;
                self.turns.extend(event.turn_id.map(|id| Turn::new(id, event)));
            }
            Body::EffectIndeterminate(lost) if lost.kind == EffectKind::Model => {
                self.lost_model_calls += u32::from(!self.running_turn().is_some_and(Turn::is_compacting));
            }
            Body::SystemNotice(notice) if notice.code == NoticeCode::SandboxLost => self.lost_sandboxes += 1,
            Body::SystemNotice(notice) if notice.code == NoticeCode::SandboxRestarted => self.restarted_sandboxes += 1,
            _ => {}
        }
        if let Some(turn) = self.turns.last_mut() {
            turn.apply(event);
        }
    }
}

/// A tool's result is not among these: it may only say that the outcome was lost to the outage.
fn ends_a_wait(body: &Body) -> bool {
    use Body::*;
    let is_progress = matches!(body, ModelCall(_) | ToolCall(_) | TurnStarted(_) | TurnCompleted(_) | TurnFailed(_));
    is_progress || matches!(body, VerificationCompleted(_) | JobCancelRequested(_) | JobPaused(_) | JobCompleted(_))
}

fn sum_spend(turns: &[Turn]) -> Spend {
    let mut total = Spend::default();
    for turn in turns {
        total += turn.spend;
    }
    total
}

/// Every job of a session, in the order asked.
#[derive(Debug, Default, Clone, PartialEq)]
pub struct Jobs(pub Vec<Job>);

impl Jobs {
    pub fn fold<'a>(events: impl IntoIterator<Item = &'a Event>) -> Self {
        let mut jobs = Self::default();
        for event in events {
            jobs.apply(event);
        }
        jobs
    }

    pub fn get(&self, id: JobId) -> Option<&Job> {
        self.0.iter().rfind(|job| job.id == id)
    }

    pub fn apply(&mut self, event: &Event) {
        // A shelf may come long after its job has ended.
        if let Body::TurnShelved(shelved) = &event.body
            && let Some(turn) = self.0.iter_mut().flat_map(|job| &mut job.turns).find(|it| Some(it.id) == event.turn_id)
        {
            turn.shelves.push(shelved.shelf_sha.clone());
        }
        for job in self.0.iter_mut().filter(|job| job.outcome.is_none()) {
            job.apply(event);
        }
        let Some(mut job) = Job::asked_by(event) else { return };
        if let Some(failed) = job.continues.and_then(|id| self.get(id)) {
            job.continues_a_repair = failed.repairs() > 0 || failed.continues_a_repair;
            job.steers.clone_from(&failed.steers);
            job.images.clone_from(&failed.images);
        }
        // A build in a second look's round mends what that found, and must not get around its flows.
        job.continues_a_repair |=
            job.kind == JobKind::Build && job.part.is_some_and(|part| part.review_round.is_some());
        self.0.push(job);
    }
}
