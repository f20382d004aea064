//! The policy's ruling on a tool call: it is let through, answered without running, or put to the owner.

use siesta_agent::policy::{self, Ruling};
use siesta_events::{
    Body, Job, PauseReason,
    payload::{ApprovalRequested, JobPaused, ToolCall},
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
            let request = ApprovalRequested { job_id: job.id, tool_call_id: id.clone(), command, hosts };
            let paused = JobPaused { job_id: job.id, reason: PauseReason::Approval };
            Gate::Closed(vec![
                Write::event(&id, Some(turn.id), Body::ApprovalRequested(request)),
                Write::event(&id, Some(turn.id), Body::JobPaused(paused)),
            ])
        }
    })
}
