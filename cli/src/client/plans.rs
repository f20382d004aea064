//! The commands that show, change and follow a plan of milestones.

use std::{path::PathBuf, process::ExitCode};

use anyhow::{Context, Result, ensure};
use reqwest::Method;
use serde_json::{Value, json};
use siesta_agent::milestones;
use siesta_api::wire::LatestPlan;
use siesta_events::{
    Body, JobId, JobOutcome, Jobs, MilestoneState, Plan, PlanView, Seq, SessionId, Spend,
    payload::{PlanOutcome, PlanPause},
};

use super::{Client, Presence, Progress, first_line, plain};

#[derive(clap::Subcommand)]
pub enum PlanCommand {
    /// Print a session's latest plan
    Show {
        session: SessionId,
        #[arg(long)]
        json: bool,
    },
    /// Change the milestones that are still to be built, or the cap
    #[command(group = clap::ArgGroup::new("change").required(true).multiple(true))]
    Edit {
        session: SessionId,
        /// All of the milestones, one on each line, as `1. Title: what you will be able to do`
        #[arg(long, value_name = "FILE", group = "change")]
        milestones: Option<PathBuf>,
        /// The most that the whole plan may cost, in US dollars
        #[arg(long, value_name = "USD", group = "change")]
        cap: Option<f64>,
    },
    /// Tell the running milestone something, and every later one
    Steer { session: SessionId, message: String },
    /// Let the running job end, and start no other
    Pause { session: SessionId },
    /// Start a proposed plan, or let a paused one go on. At its cap, it gets one job's worth more
    Resume { session: SessionId },
    /// End the plan for good. What it has built stays
    Stop { session: SessionId },
}

impl PlanCommand {
    pub fn session(&mut self) -> &mut SessionId {
        match self {
            Self::Show { session, .. }
            | Self::Edit { session, .. }
            | Self::Steer { session, .. }
            | Self::Pause { session }
            | Self::Resume { session }
            | Self::Stop { session } => session,
        }
    }
}

impl Client {
    pub async fn plan(self, mut command: PlanCommand) -> Result<()> {
        let session = *command.session();
        let path = format!("/api/sessions/{session}/plan");
        let post = async |action, body| self.call::<()>(Method::POST, &format!("{path}/{action}"), body).await;
        match command {
            PlanCommand::Show { json: true, .. } => {
                println!("{}", json!(self.latest_plan(session).await?));
                return Ok(());
            }
            PlanCommand::Show { .. } => {}
            PlanCommand::Edit { milestones, cap, .. } => {
                let milestones = milestones.map(read_milestones).transpose()?;
                self.call::<()>(Method::PATCH, &path, json!({"milestones": milestones, "capUsd": cap})).await?
            }
            PlanCommand::Steer { message, .. } => post("steer", json!({"message": message})).await?,
            PlanCommand::Pause { .. } => post("pause", json!({})).await?,
            PlanCommand::Resume { .. } => post("resume", json!({})).await?,
            PlanCommand::Stop { .. } => post("stop", json!({})).await?,
        }
        let plan = self.latest_plan(session).await?.context("this session has no plan")?;
        println!("{}", describe(&plan, session));
        Ok(())
    }

    pub(super) async fn latest_plan(&self, session: SessionId) -> Result<Option<PlanView>> {
        Ok(self.get::<LatestPlan>(&format!("/api/sessions/{session}/plan")).await?.plan)
    }

    /// A script that waits for its request to be built reads a job's fields, so they are made to speak for the whole plan.
    pub(super) async fn put_plan_in_result(
        &self,
        session: SessionId,
        plan: &PlanView,
        result: &mut Value,
    ) -> Result<()> {
        result["milestonePlan"] = json!(plan);
        let mut jobs = self.jobs(session).await?;
        jobs.retain(|job| job.part.map_or(job.job_id, |part| part.plan_id) == plan.plan_id);
        let (mut spend, mut repair_spend) = (Spend::default(), Spend::default());
        for job in &jobs {
            spend += job.spend;
            repair_spend += job.repair_spend;
        }
        result["spend"] = json!(spend);
        result["repairSpend"] = json!(repair_spend);
        result["repairs"] = json!(jobs.iter().map(|job| job.repairs).sum::<u32>());
        result["commits"] = json!(jobs.iter().flat_map(|job| &job.commits).collect::<Vec<_>>());
        result["checks"] = json!(jobs.iter().rfind(|job| !job.checks.is_empty()).map_or(&[][..], |job| &job.checks));
        result["checkpoint"] = json!(plan.checkpoint);
        result["outcome"] = json!(match plan.outcome {
            Some(PlanOutcome::Verified) => JobOutcome::Verified,
            _ if is_only_proposed(plan) => JobOutcome::Unverified,
            _ => JobOutcome::Abandoned,
        });
        Ok(())
    }

    /// Shows the plan's jobs that come after `shown`, until it ends or waits for its owner.
    pub(super) async fn follow_plan(
        &self,
        session: SessionId,
        id: JobId,
        shown: JobId,
        progress: &mut Progress,
    ) -> Result<PlanView> {
        let head = self.session(session).await?.head;
        let (mut jobs, mut latest) = (Jobs::default(), None);
        let mut is_news = false;
        let ended = self.follow(session, Seq::default(), Presence::of_terminal(), |event| {
            jobs.apply(&event);
            Plan::follow(&mut latest, &event);
            let plan = latest.as_ref().filter(|plan| plan.id == id)?;
            let job = plan.jobs(&jobs).next_back();
            match (&event.body, job) {
                (Body::JobCompleted(ended), _) if ended.job_id == shown => is_news = true,
                (Body::JobStarted(started), Some(job)) if is_news && started.job_id == job.id => {
                    let number = job.part.and_then(|part| part.milestone);
                    let place = number.map(|number| format!("Milestone {number} of {}: ", plan.milestones.len()));
                    progress.heading(&format!("{}{}", place.unwrap_or_default(), first_line(&job.objective)));
                }
                (_, Some(job)) if is_news && job.is_open() => progress.show(&event, job),
                _ => {}
            }
            let stands = plan.outcome.is_some() || plan.paused.is_some();
            (event.seq >= head && stands && !job.is_some_and(|job| job.is_open())).then(|| plan.view(&jobs))
        });
        let plan = ended.await?;
        progress.line(format!("\n{}", describe(&plan, session)));
        if let Some(url) = self.session(session).await?.preview_url {
            progress.line(format!("Preview: {}", plain(&url)));
        }
        Ok(plan)
    }
}

pub(super) fn exit_code_of(plan: &PlanView) -> ExitCode {
    if is_only_proposed(plan) || plan.outcome == Some(PlanOutcome::Verified) {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

fn is_only_proposed(plan: &PlanView) -> bool {
    plan.paused.as_ref().is_some_and(|paused| paused.reason == PlanPause::Proposed)
}

fn read_milestones(file: PathBuf) -> Result<Vec<siesta_events::payload::Milestone>> {
    let bytes = std::fs::read(&file).with_context(|| format!("{} cannot be read", file.display()))?;
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!is_malformed, "{} is not UTF-8 text", file.display());
    Ok(milestones::parse_list(&text))
}

fn describe(plan: &PlanView, session: SessionId) -> String {
    let mut lines = Vec::new();
    for (milestone, number) in plan.milestones.iter().zip(1..) {
        let state = match milestone.state {
            MilestoneState::Waiting => "waiting",
            MilestoneState::Running => "running",
            MilestoneState::Done => "done",
            MilestoneState::Failed => "failed",
        };
        lines.push(format!("{state:7} {number}. {}: {}", milestone.title, milestone.outcome));
    }
    for review in &plan.reviews {
        lines.push(format!("\nSecond look: {}", review.report));
        lines.extend(review.failed_flows.iter().map(|title| format!("  Sent back: {title}")));
    }
    let [building, reviewing] = [plan.spend, plan.review_spend].map(|spend| spend.cost_usd.unwrap_or(0.0));
    let basis = if plan.spend.assumed { ", at an assumed price" } else { "" };
    let cap = plan.cap_usd;
    lines.push(format!("\nBuilding ${building:.2} and second looks ${reviewing:.2}{basis}. The cap is ${cap:.2}."));
    lines.push(match (&plan.outcome, &plan.paused) {
        (Some(outcome), _) => format!("The plan ended {outcome}."),
        (None, Some(paused)) => format!("{} To go on: siesta plan resume {session}", paused.text),
        (None, None) => format!("The plan is running. Follow it with: siesta watch {session}"),
    });
    plain(&lines.join("\n"))
}
