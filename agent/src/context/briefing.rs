//! What a job that begins afresh is told in place of the session's earlier turns.

use siesta_events::{Job, JobKind, JobOutcome, Jobs, MilestoneState, Plan, PlanTask, clip};

use crate::milestones;

/// The room for the owner's messages. The latest that asks for a build is always given whole.
const MESSAGES_BYTES: usize = 12_000;
const DECISIONS_BYTES: usize = 6000;
const CLOSING_WORDS_BYTES: usize = 500;

/// For the builder of a milestone, or of what a second look found.
pub fn for_builder(plan: &Plan, jobs: &Jobs, task: PlanTask) -> String {
    let mut text = format!("[Siesta] A large request is being built as a plan.\n\n{}", owners_words(jobs, Some(plan)));
    let reply = jobs.get(plan.id).and_then(|job| job.turns.first()).map_or("", |turn| &turn.last_text);
    let decisions = milestones::prose_around(reply);
    if !decisions.is_empty() {
        text += &format!("\n\nWhoever drew the plan up decided:\n{}", clip(&decisions, DECISIONS_BYTES));
    }
    text += "\n\nThe milestones:";
    for (milestone, number) in plan.milestones.iter().zip(1..) {
        let own = PlanTask::Milestone(number);
        let is_done = plan.state_of(own, jobs) == MilestoneState::Done;
        let state = match (is_done, own == task) {
            (true, _) => "done",
            (false, true) => "yours",
            (false, false) => "later",
        };
        text += &format!("\n{number}. ({state}) {}: {}", milestone.title, milestone.outcome);
        if is_done && let Some(turn) = plan.jobs_for(own, jobs).next_back().and_then(|job| job.turns.first()) {
            text += &format!("\n   Its builder said: {}", clip(turn.last_text.trim(), CLOSING_WORDS_BYTES));
        }
    }
    text + "\n\nThe files show what has been built, so read them before you edit. Build only what follows, with its \
            flows, and draw up no other plan."
}

/// It holds nothing that a builder wrote, not even the milestones, which may have left something out.
pub fn for_reviewer(plan: Option<&Plan>, jobs: &Jobs) -> String {
    let mut text = format!("[Siesta] {}", owners_words(jobs, plan));
    let dropped = plan.map_or(&[][..], |plan| &plan.dropped);
    if !dropped.is_empty() {
        text += "\n\nThe owner took these out of the plan, so they are no longer wanted, except as added below:";
        text.extend(dropped.iter().map(|milestone| format!("\n- {}: {}", milestone.title, milestone.outcome)));
    }
    let added = plan.map_or(&[][..], |plan| &plan.added);
    if !added.is_empty() {
        text += "\n\nThe owner added these to the plan:";
        text.extend(added.iter().map(|milestone| format!("\n- {}: {}", milestone.title, milestone.outcome)));
    }
    text
}

fn owners_words(jobs: &Jobs, plan: Option<&Plan>) -> String {
    let is_planned = |job: &Job| plan.is_some_and(|plan| plan.id == job.id);
    // What was stopped or undone is not to be looked for. A job that carries it on has the same words.
    let still_holds = |job: &Job| job.outcome != Some(JobOutcome::Abandoned) || job.commits().next().is_some();
    let is_owners = |job: &&Job| job.kind == JobKind::Build && job.part.is_none() && job.merges.is_none();
    let mut messages = Vec::new();
    let mut room = MESSAGES_BYTES;
    for job in jobs.0.iter().rev().filter(is_owners).filter(|job| still_holds(job)) {
        let words = [&job.objective].into_iter().chain(&job.steers).map(String::as_str).collect::<Vec<_>>().join("\n");
        if words.len() <= room || messages.is_empty() || is_planned(job) {
            room = room.saturating_sub(words.len());
            messages.push(words);
        }
    }
    messages.reverse();
    messages.dedup();
    messages.extend(plan.into_iter().flat_map(|plan| plan.steers.clone()));
    let quoted: Vec<_> = messages.iter().map(|words| format!("<message>\n{words}\n</message>")).collect();
    if quoted.is_empty() {
        return "The owner has sent no message, so go by what the app itself offers.".into();
    }
    format!("The owner's messages, oldest first. A later one overrules an earlier.\n\n{}", quoted.join("\n"))
}
