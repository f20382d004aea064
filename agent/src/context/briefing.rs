//! What a job that begins afresh is told in place of the session's earlier turns.

use siesta_events::{
    Job, JobId, JobKind, JobOutcome, Jobs, MilestoneState, Plan, PlanTask, PolicyMode, clip, payload::Milestone,
};

use crate::milestones;

/// The room for the owner's messages. The latest that asks for a build is always given whole.
const MESSAGES_BYTES: usize = 12_000;
const DECISIONS_BYTES: usize = 6000;
const HANDOVER_BYTES: usize = 800;

/// For the builder of a milestone, or of what a second look found.
pub fn for_builder(plan: &Plan, jobs: &Jobs, task: PlanTask) -> String {
    let mut text = format!(
        "[Siesta] A large request is being built as a plan.\n\n{}",
        owners_words(jobs, Some(plan), Some(plan.id))
    );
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
            let said = turn.last_text.split_whitespace().collect::<Vec<_>>().join(" ");
            let paths = turn.reported_files.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
            text += &format!("\n   Its builder said: {}", clip(&said, HANDOVER_BYTES));
            text += &format!("\n   It changed: {}", clip(&paths, HANDOVER_BYTES));
        }
    }
    text + "\n\nThe files show what has been built, so read them before you edit. Build only what follows, with a \
            flow for each thing that it promises, and change earlier parts where it needs that. Draw up no other plan."
}

/// It holds nothing that a builder wrote, not even the milestones, which may have left something out. `latest` is the
/// session's latest plan.
pub fn for_reviewer(latest: Option<&Plan>, jobs: &Jobs) -> String {
    format!("[Siesta] {}", owners_words(jobs, latest, None))
}

/// `building` is the plan that is being built, whose request holds in full.
fn owners_words(jobs: &Jobs, latest: Option<&Plan>, building: Option<JobId>) -> String {
    let mut messages = Vec::new();
    let mut room = MESSAGES_BYTES;
    for job in jobs.0.iter().rev() {
        let plan = latest.and_then(|plan| plan.drawn_up_by(job.id));
        let Some(words) = what_still_holds(job, plan, jobs, building) else { continue };
        let is_the_latest_plans = latest.is_some_and(|plan| plan.id == job.id);
        if words.len() <= room || messages.is_empty() || is_the_latest_plans {
            room = room.saturating_sub(words.len());
            messages.push(format!("<message>\n{words}\n</message>"));
        }
    }
    messages.reverse();
    messages.dedup();
    if messages.is_empty() {
        return "The owner has sent no message, so go by what the app itself offers.".into();
    }
    format!("The owner's messages, oldest first. A later one overrules an earlier.\n\n{}", messages.join("\n"))
}

/// What a job asked for, unless its owner has undone, declined or stopped that. It would otherwise be built after all,
/// at their cost. `plan` is the one that the job drew up.
fn what_still_holds(job: &Job, plan: Option<&Plan>, jobs: &Jobs, building: Option<JobId>) -> Option<String> {
    let is_owners = job.kind == JobKind::Build && job.part.is_none() && job.merges.is_none();
    let was_undone = job.outcome == Some(JobOutcome::Abandoned) && job.commits().next().is_none();
    if !is_owners || was_undone {
        return None;
    }
    let words = [&job.objective].into_iter().chain(&job.steers).map(String::as_str).collect::<Vec<_>>().join("\n");
    // A job that carries a proposal out, or a failed turn on, has the same words.
    let Some(plan) = plan else { return (job.mode != PolicyMode::Plan).then_some(words) };
    let numbered = plan.milestones.iter().zip(1..);
    let built =
        numbered.filter(|(_, number)| plan.state_of(PlanTask::Milestone(*number), jobs) == MilestoneState::Done);
    let built: Vec<_> = built.map(|(milestone, _)| milestone.clone()).collect();
    if building != Some(plan.id) && built.len() < plan.milestones.len() {
        let kept = listed("The owner halted a plan, and wants only this much of it", &built);
        return (!kept.is_empty()).then(|| kept.trim_start().into());
    }
    let steers: String = plan.steers.iter().map(|steer| format!("\n{steer}")).collect();
    let dropped = listed("The owner took these out of its plan, so they are no longer wanted", &plan.dropped);
    Some(words + &steers + &dropped + &listed("The owner put these into its plan", &plan.added))
}

fn listed(lead: &str, milestones: &[Milestone]) -> String {
    let lines: String = milestones.iter().map(|it| format!("\n- {}: {}", it.title, it.outcome)).collect();
    if lines.is_empty() { lines } else { format!("\n\n[Siesta] {lead}:{lines}") }
}
