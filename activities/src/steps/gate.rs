//! The policy's ruling on a tool call: it is let through, answered without running, or put to the owner.

use siesta_agent::policy::{self, Ruling};
use siesta_events::{
    Body, Decision, Job, PauseReason, TurnId,
    payload::{ApprovalAnswered, ApprovalRequested, JobPaused, ToolCall},
};
use siesta_sandbox::Host;

use super::running_turn;
use crate::{
    Error, Result,
    folds::Fold,
    journal::{Write, Writes},
};

pub enum Gate {
    Open,
    /// The call does not run now, and these say what became of it.
    Closed(Writes),
}

/// Rules on the turn's next tool call. `open_hosts` are those that every sandbox may reach.
pub fn rule(fold: &Fold, job: &Job, open_hosts: &[Host]) -> Result<Gate> {
    let turn = running_turn(job)?;
    let call = ToolCall::from(turn.pending_tools.front().ok_or(Error::Superseded)?);
    let id = call.tool_call_id.clone();
    let answer =
        turn.approval.as_ref().and_then(|(_, answer)| answer.as_ref()).filter(|answer| answer.tool_call_id == id);
    let mut reachable = open_hosts.to_vec();
    reachable.extend(fold.grants.iter().map(|grant| grant.host.clone()));
    Ok(match policy::rule_on(&call, job.mode, &reachable, answer) {
        Ruling::Run => Gate::Open,
        Ruling::Decline(output) => Gate::Closed(vec![Write::DeclineTool { turn: turn.id, call, output }]),
        Ruling::Ask { command, hosts } => {
            let hosts = hosts.iter().map(Host::to_string).collect();
            Gate::Closed(ask(Some(turn.id), ApprovalRequested { job_id: job.id, tool_call_id: id, command, hosts }))
        }
    })
}

/// Puts a request to the owner, and pauses the job until they answer.
pub fn ask(turn: Option<TurnId>, request: ApprovalRequested) -> Writes {
    let id = request.tool_call_id.clone();
    let paused = JobPaused { job_id: request.job_id, reason: PauseReason::Approval };
    vec![Write::event(&id, turn, Body::ApprovalRequested(request)), Write::event(&id, turn, Body::JobPaused(paused))]
}

/// Closes the request that nobody has answered, if there is one.
pub fn close(job: &Job) -> Option<Write> {
    let id = &job.open_approval()?.tool_call_id;
    let closed = ApprovalAnswered {
        job_id: job.id,
        tool_call_id: id.clone(),
        decision: Decision::Closed,
        note: None,
        by_operator: false,
    };
    Some(Write::event(id, job.running_turn().map(|turn| turn.id), Body::ApprovalAnswered(closed)))
}
