//! How long a job waits after a failure that may pass, and when it gives up. It is all a function of the log.

use chrono::{DateTime, TimeDelta, Utc};
use siesta_events::{Job, ReplyState, Turn, WaitCause, clip, payload::JobWaiting};

use crate::{
    Limits, Step,
    limits::{is_retryable, retryable_failures},
};

const FIRST_BACKOFF_MS: u64 = 1000;
const LONGEST_MODEL_BACKOFF_MS: u64 = 60_000;
/// Siesta's own services cost nothing to ask, so they are asked more often.
const LONGEST_SERVICE_BACKOFF_MS: u64 = 20_000;
/// A provider that keeps asking for no wait at all is given one anyway, which grows this many doublings behind.
const RETRY_AFTER_HEAD_START: u32 = 4;
const LONGEST_RETRY_AFTER_MS: u64 = 365 * 24 * 3600 * 1000;
const MAX_TEXT_BYTES: usize = 1000;

impl Limits {
    /// The wait after the turn's latest model call, if that failed in a way that may pass.
    pub fn model_wait(&self, job: &Job, turn: &Turn) -> Option<JobWaiting> {
        let ReplyState::Failed(error) = &turn.reply else { return None };
        if !is_retryable(error.kind) {
            return None;
        }
        let doublings = retryable_failures(turn).saturating_sub(1) as u32;
        let backoff = |doublings| backoff(job, doublings, LONGEST_MODEL_BACKOFF_MS);
        let give_up_at = turn.failing_since? + self.outage;
        let falls_back = turn.last_call.as_ref().is_some_and(|call| call.model != self.model_for(job, turn));
        let retry_at = match error.retry_after_ms {
            Some(asked) if !falls_back => {
                let least = doublings.checked_sub(RETRY_AFTER_HEAD_START).map(backoff).unwrap_or_default();
                turn.replied_at + TimeDelta::milliseconds(asked.min(LONGEST_RETRY_AFTER_MS) as i64).max(least)
            }
            _ => at_the_latest(turn.replied_at, backoff(doublings), give_up_at),
        };
        let text = clip(&error.message, MAX_TEXT_BYTES).into();
        Some(JobWaiting { job_id: job.id, cause: WaitCause::Model, text, retry_at, give_up_at })
    }

    /// Why the model is waited for no longer, if it is not.
    pub(crate) fn model_wait_is_over(&self, job: &Job, turn: &Turn) -> Option<String> {
        let wait = self.model_wait(job, turn)?;
        let ReplyState::Failed(error) = &turn.reply else { return None };
        let limit = in_words(self.outage);
        if turn.replied_at >= wait.give_up_at {
            let text = format!("The model was unavailable for {limit} (SIESTA_OUTAGE_SECONDS). {}", error.message);
            return error.kind.is_outage().then_some(text);
        }
        let asked = TimeDelta::milliseconds(error.retry_after_ms?.min(LONGEST_RETRY_AFTER_MS) as i64);
        (wait.retry_at > wait.give_up_at && turn.replied_at + asked > wait.give_up_at).then(|| {
            format!(
                "The provider asks for a wait of {} (Retry-After), until {}. A job waits for at most {limit} \
                 (SIESTA_OUTAGE_SECONDS), so try again then. {}",
                in_words(asked),
                wait.retry_at.format("%Y-%m-%d %H:%M UTC"),
                error.message
            )
        })
    }

    /// The wait after a step failed, at `now`, for want of a sandbox or of storage.
    pub fn service_wait(&self, job: &Job, cause: WaitCause, text: &str, now: DateTime<Utc>) -> JobWaiting {
        let give_up_at = service_wait_so_far(job).map_or(now + self.outage, |wait| wait.give_up_at);
        let retry_at = at_the_latest(now, backoff(job, job.waits, LONGEST_SERVICE_BACKOFF_MS), give_up_at);
        JobWaiting { job_id: job.id, cause, text: clip(text, MAX_TEXT_BYTES).into(), retry_at, give_up_at }
    }

    /// Whether a step that lacks a sandbox or storage should still wait for it.
    pub fn may_wait(&self, job: &Job, now: DateTime<Utc>) -> bool {
        !job.cancel_requested && service_wait_so_far(job).is_none_or(|wait| now < wait.give_up_at)
    }

    /// The time before which the job takes no step, if it is waiting out an outage.
    pub fn not_before(&self, job: &Job, next: &Step) -> Option<DateTime<Utc>> {
        let for_a_service = service_wait_so_far(job).map(|wait| wait.retry_at);
        let for_the_model = match (next, job.running_turn()) {
            (Step::CallModel { .. }, Some(turn)) => self.model_wait(job, turn).map(|wait| wait.retry_at),
            _ => None,
        };
        for_a_service.max(for_the_model)
    }
}

fn service_wait_so_far(job: &Job) -> Option<&JobWaiting> {
    job.waiting.as_ref().filter(|wait| wait.cause != WaitCause::Model)
}

/// The last try comes when the time is up, and not later.
fn at_the_latest(now: DateTime<Utc>, wait: TimeDelta, give_up_at: DateTime<Utc>) -> DateTime<Utc> {
    if now < give_up_at { give_up_at.min(now + wait) } else { now + wait }
}

/// Between half of the doubled wait and all of it, so that the jobs which one outage stopped do not all come back at
/// once. The jitter is taken from the random end of the job's id, which keeps this a function of the log.
fn backoff(job: &Job, doublings: u32, longest_ms: u64) -> TimeDelta {
    let whole = FIRST_BACKOFF_MS.saturating_mul(2u64.saturating_pow(doublings)).min(longest_ms);
    let jitter = job.id.0.as_u64_pair().1.rotate_right(doublings) % (whole / 2);
    TimeDelta::milliseconds((whole - jitter) as i64)
}

fn in_words(time: TimeDelta) -> String {
    match time.num_seconds() {
        seconds @ ..120 => format!("{seconds} s"),
        seconds @ ..7200 => format!("{} minutes", seconds / 60),
        seconds => format!("{} hours", seconds / 3600),
    }
}
