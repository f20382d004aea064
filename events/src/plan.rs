//! The plan fold. Like a job, a plan has no table of record. What became of its jobs is read from their own fold.

use serde::{Deserialize, Serialize};
use ts_rs::TS;
use utoipa::ToSchema;

use crate::{
    Body, CommitSha, Event, Job, JobId, JobKind, JobOutcome, Jobs, PolicyMode, Spend, TurnEnding,
    payload::{Milestone, PlanOutcome, PlanPart, PlanPaused, PlanSteered, ReviewCompleted},
};

pub const MAX_MILESTONES: usize = 30;
/// The second round looks at what the first had mended.
pub const MAX_REVIEW_ROUNDS: u32 = 2;

/// One piece of a plan's work, which takes one job if all goes well. Both numbers count from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PlanTask {
    Milestone(u32),
    Review(u32),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Plan {
    pub id: JobId,
    pub milestones: Vec<Milestone>,
    /// What the owner's edits have put in and taken out.
    pub added: Vec<Milestone>,
    pub dropped: Vec<Milestone>,
    pub cap_usd: f64,
    /// The cap that it began with, which is a single job's.
    pub first_cap_usd: f64,
    pub mode: PolicyMode,
    /// What the owner added while it ran.
    pub steers: Vec<String>,
    /// Those of them that no builder has been told yet.
    pub unheard_steers: Vec<PlanSteered>,
    /// The session's plans before this one.
    earlier: Vec<Plan>,
    pub paused: Option<PlanPaused>,
    pub outcome: Option<PlanOutcome>,
    /// Whether the owner has let it go on since its latest job ended.
    pub is_answered: bool,
    /// Whether its cap has been raised since it last paused.
    pub has_higher_cap: bool,
    proposed: Vec<Milestone>,
    /// A job whose milestone has since been rewritten has no task, and still counts against the cap.
    jobs: Vec<(JobId, Option<PlanTask>)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum MilestoneState {
    Waiting,
    Running,
    Done,
    Failed,
}

/// What a person is shown of a plan. The browser's fold makes the same from the same events.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PlanView {
    pub plan_id: JobId,
    pub objective: String,
    pub milestones: Vec<MilestoneView>,
    pub reviews: Vec<ReviewCompleted>,
    pub paused: Option<PlanPaused>,
    pub outcome: Option<PlanOutcome>,
    /// The latest that one of its jobs made.
    pub checkpoint: Option<CommitSha>,
    pub cap_usd: f64,
    /// Drawing it up, its milestones, and every repair.
    pub spend: Spend,
    /// The reviewer's own turns. The cap covers these too.
    pub review_spend: Spend,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct MilestoneView {
    pub title: String,
    pub outcome: String,
    pub state: MilestoneState,
    /// Its latest job.
    pub job_id: Option<JobId>,
}

impl PlanTask {
    fn of(part: PlanPart) -> Option<Self> {
        part.milestone.map(Self::Milestone).or(part.review_round.map(Self::Review))
    }

    pub fn in_plan(self, plan_id: JobId) -> PlanPart {
        match self {
            Self::Milestone(number) => PlanPart { plan_id, milestone: Some(number), review_round: None },
            Self::Review(round) => PlanPart { plan_id, milestone: None, review_round: Some(round) },
        }
    }
}

impl Plan {
    /// The session's latest plan.
    pub fn fold<'a>(events: impl IntoIterator<Item = &'a Event>) -> Option<Self> {
        let mut latest = None;
        for event in events {
            Self::follow(&mut latest, event);
        }
        latest
    }

    /// Keeps `latest` the session's latest plan.
    pub fn follow(latest: &mut Option<Self>, event: &Event) {
        if let Body::PlanStarted(started) = &event.body {
            let mut earlier = latest.as_mut().map(|plan| std::mem::take(&mut plan.earlier)).unwrap_or_default();
            earlier.extend(latest.take());
            *latest = Some(Self {
                id: started.plan_id,
                milestones: started.milestones.clone(),
                proposed: started.milestones.clone(),
                added: Vec::new(),
                dropped: Vec::new(),
                has_higher_cap: false,
                cap_usd: started.cap_usd,
                first_cap_usd: started.cap_usd,
                mode: started.mode,
                steers: Vec::new(),
                unheard_steers: Vec::new(),
                earlier,
                paused: None,
                outcome: None,
                is_answered: false,
                jobs: Vec::new(),
            });
        } else if let Some(plan) = latest.as_mut().filter(|plan| plan.outcome.is_none()) {
            plan.apply(&event.body);
        }
    }

    fn apply(&mut self, body: &Body) {
        match body {
            Body::UserMessage(message) => {
                let part = message.part.filter(|part| part.plan_id == self.id);
                self.jobs.extend(part.map(|part| (message.job_id, PlanTask::of(part))));
                if part.is_some() && message.briefing.is_some() && !message.is_review {
                    self.unheard_steers.clear();
                }
            }
            Body::JobCompleted(ended) if self.has_job(ended.job_id) => self.is_answered = false,
            Body::UserSteered(steer) if self.has_job(steer.job_id) => {
                // It may only be one of the plan's own, as its running turn is told it.
                match self.unheard_steers.iter().position(|unheard| unheard.text == steer.text) {
                    Some(index) => drop(self.unheard_steers.remove(index)),
                    None => self.steers.push(steer.text.clone()),
                }
            }
            Body::PlanSteered(steer) => {
                self.steers.push(steer.text.clone());
                self.unheard_steers.push(steer.clone());
            }
            Body::PlanEdited(edited) => {
                let is_rewritten = |task: &mut PlanTask| match *task {
                    PlanTask::Milestone(number) => {
                        let index = (number as usize).saturating_sub(1);
                        self.milestones.get(index) != edited.milestones.get(index)
                    }
                    PlanTask::Review(_) => false,
                };
                for (_, task) in &mut self.jobs {
                    task.take_if(is_rewritten);
                }
                self.milestones.clone_from(&edited.milestones);
                self.added = only_in(&self.milestones, &self.proposed);
                self.dropped = only_in(&self.proposed, &self.milestones);
                self.has_higher_cap |= edited.cap_usd > self.cap_usd;
                self.cap_usd = edited.cap_usd;
            }
            Body::PlanPaused(paused) => {
                self.paused = Some(paused.clone());
                self.has_higher_cap = false;
            }
            Body::PlanResumed(resumed) => {
                self.paused = None;
                self.is_answered = true;
                self.mode = resumed.mode.unwrap_or(self.mode);
            }
            Body::PlanCompleted(ended) => {
                self.paused = None;
                self.outcome = Some(ended.outcome);
            }
            _ => {}
        }
    }

    /// The plan that a job drew up, which is this one or an earlier.
    pub fn drawn_up_by(&self, job: JobId) -> Option<&Self> {
        self.earlier.iter().chain([self]).find(|plan| plan.id == job)
    }

    pub fn has_job(&self, id: JobId) -> bool {
        self.jobs.iter().any(|(job, _)| *job == id)
    }

    /// Its jobs, oldest first, without the one that drew it up.
    pub fn jobs<'a>(&self, all: &'a Jobs) -> impl DoubleEndedIterator<Item = &'a Job> {
        self.jobs.iter().filter_map(|(id, _)| all.get(*id))
    }

    pub fn jobs_for<'a>(&self, task: PlanTask, all: &'a Jobs) -> impl DoubleEndedIterator<Item = &'a Job> {
        self.jobs.iter().filter(move |(_, own)| *own == Some(task)).filter_map(|(id, _)| all.get(*id))
    }

    pub fn state_of(&self, task: PlanTask, all: &Jobs) -> MilestoneState {
        let mut jobs = self.jobs_for(task, all);
        let Some(job) = jobs.next_back() else { return MilestoneState::Waiting };
        let has_completed_a_turn =
            |job: &Job| job.turns.iter().any(|it| matches!(it.ending, Some(TurnEnding::Completed(_))));
        match job.outcome {
            None => MilestoneState::Running,
            Some(JobOutcome::Verified) => MilestoneState::Done,
            // A second look that sends nothing back changes no file.
            Some(JobOutcome::Unverified) if job.kind == JobKind::Review => MilestoneState::Done,
            // Asked once more, the model finds it built: by an earlier milestone, or by the owner's own mending.
            Some(JobOutcome::Unverified) if jobs.any(has_completed_a_turn) => MilestoneState::Done,
            Some(_) => MilestoneState::Failed,
        }
    }

    /// The first task that is not done. It is `None` once the plan has nothing left to do.
    pub fn current_task(&self, all: &Jobs) -> Option<PlanTask> {
        let is_open = |task: &PlanTask| self.state_of(*task, all) != MilestoneState::Done;
        if let Some(milestone) = (1..=self.milestones.len() as u32).map(PlanTask::Milestone).find(is_open) {
            return Some(milestone);
        }
        for round in (1..=MAX_REVIEW_ROUNDS).map(PlanTask::Review) {
            if is_open(&round) {
                return Some(round);
            }
            if !self.jobs_for(round, all).any(Job::has_sent_work_back) {
                break;
            }
        }
        None
    }

    /// What the cap is held against.
    pub fn spent_usd(&self, all: &Jobs) -> f64 {
        all.get(self.id).into_iter().chain(self.jobs(all)).filter_map(|job| job.spend().cost_usd).sum()
    }

    pub fn view(&self, all: &Jobs) -> PlanView {
        let (mut spend, mut review_spend) = (Spend::default(), Spend::default());
        for job in all.get(self.id).into_iter().chain(self.jobs(all)) {
            for (number, turn) in job.turns.iter().enumerate() {
                let is_reviewers = job.kind == JobKind::Review && number == 0;
                *(if is_reviewers { &mut review_spend } else { &mut spend }) += turn.spend;
            }
        }
        let milestones = self.milestones.iter().zip(1..).map(|(Milestone { title, outcome }, number)| MilestoneView {
            title: title.clone(),
            outcome: outcome.clone(),
            state: self.state_of(PlanTask::Milestone(number), all),
            job_id: self.jobs_for(PlanTask::Milestone(number), all).next_back().map(|job| job.id),
        });
        PlanView {
            plan_id: self.id,
            objective: all.get(self.id).map(|job| job.objective.clone()).unwrap_or_default(),
            milestones: milestones.collect(),
            reviews: self.jobs(all).filter_map(|job| job.review.clone()).collect(),
            paused: self.paused.clone(),
            outcome: self.outcome,
            checkpoint: self.jobs(all).rev().find_map(|job| job.checkpoint.clone()),
            cap_usd: self.cap_usd,
            spend,
            review_spend,
        }
    }
}

fn only_in(these: &[Milestone], those: &[Milestone]) -> Vec<Milestone> {
    these.iter().filter(|milestone| !those.contains(milestone)).cloned().collect()
}
