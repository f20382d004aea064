//! Which events are news for someone who has walked away, and what they are told.

use serde::{Deserialize, Serialize};
use ts_rs::TS;
use utoipa::ToSchema;

use crate::{
    Body, JobId, JobKind, JobOutcome, JobState, LogState, NoticeCode, PauseReason,
    payload::{PlanOutcome, PlanPause},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ChannelKind {
    Push,
    Mail,
    Webhook,
}

/// A webhook's `type`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NewsKind {
    JobEnded,
    JobFailed,
    PlanEnded,
    AnswerNeeded,
    AppDown,
    Test,
}

/// It is made of Siesta's own words, so nothing that a model or an app wrote leaves the server in it.
#[derive(Debug, Clone, PartialEq)]
pub struct News {
    pub kind: NewsKind,
    pub text: String,
    /// The job or the plan whose author is told. With none, the project's owner is.
    pub about: Option<JobId>,
}

impl News {
    /// `before` is the log's state before the event.
    pub fn of(body: &Body, before: &LogState) -> Option<Self> {
        let news = |kind, text: &str, about| Some(Self { kind, text: text.into(), about });
        match body {
            Body::JobCompleted(ended) => {
                let job = before.unfinished_job(ended.job_id)?;
                // A running plan speaks for its jobs, and nobody needs telling of a cancel.
                let is_plans = before.running_plan().is_some_and(|plan| plan == job.id || job.is_part_of_plan);
                if is_plans || job.cancel_requested || job.state == JobState::Queued {
                    return None;
                }
                let (kind, text) = ending(job.kind, ended.outcome);
                news(kind, text, Some(job.id))
            }
            Body::JobPaused(paused) => {
                let text = match paused.reason {
                    PauseReason::Approval => "A command waits for your approval.",
                    PauseReason::Blocked => {
                        "A refused key or a spending limit holds up the job, and those queued behind it."
                    }
                    _ => "A model call was lost. Open the project to have it made again.",
                };
                news(NewsKind::AnswerNeeded, text, Some(paused.job_id))
            }
            Body::PlanPaused(paused) => {
                let text = match paused.reason {
                    PlanPause::Owner if paused.by_another => "Someone else has paused your plan. It waits for you.",
                    PlanPause::Owner => return None,
                    PlanPause::Proposed => "A plan is ready for you to look over and start.",
                    PlanPause::Cap => "The plan has reached its spending cap, and waits for you.",
                    _ => "The plan could not go on, and waits for you. Its last checkpoint is intact.",
                };
                news(NewsKind::AnswerNeeded, text, Some(paused.plan_id))
            }
            Body::PlanCompleted(ended) if ended.outcome == PlanOutcome::Verified => {
                let text = "The plan is built. The checks pass, and the app has had a second look.";
                news(NewsKind::PlanEnded, text, Some(ended.plan_id))
            }
            Body::PlanCompleted(ended) if ended.by_another => news(
                NewsKind::PlanEnded,
                "Someone else has stopped your plan. What it built stays.",
                Some(ended.plan_id),
            ),
            Body::SystemNotice(notice) if notice.code == NoticeCode::LiveAppTrouble => {
                news(NewsKind::AppDown, &notice.text, None)
            }
            _ => None,
        }
    }
}

fn ending(kind: JobKind, outcome: JobOutcome) -> (NewsKind, &'static str) {
    match (kind, outcome) {
        (_, JobOutcome::Verified) => (NewsKind::JobEnded, "The job is done, and the checks pass."),
        (JobKind::Publish, JobOutcome::Unverified) => (NewsKind::JobEnded, "The app is published."),
        (JobKind::Review, JobOutcome::Unverified) => (NewsKind::JobEnded, "The second look sent nothing back."),
        (_, JobOutcome::Unverified) => (NewsKind::JobEnded, "The job has ended, and changed no file."),
        (_, JobOutcome::Exhausted) => (NewsKind::JobFailed, "The job has ended, and a check still fails."),
        (JobKind::Publish, JobOutcome::Abandoned) => (NewsKind::JobFailed, "The app was not published."),
        (_, JobOutcome::Abandoned) => (NewsKind::JobFailed, "The job could not be finished."),
    }
}
