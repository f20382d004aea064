//! The policy's ruling on a tool call, acted on: the call is let through, answered without running, or put to the owner.

use siesta_agent::policy::{self, Ruling};
use siesta_events::{
    Body, Decision, Job, NewEvent, PauseReason, TurnId,
    payload::{ApprovalRequested, JobPaused, ToolCall, ToolResult},
};
use siesta_sandbox::{Grant, Host, Sandbox};
use siesta_store::SessionTx;
use siesta_workflows::Order;

use crate::{Error, Result, Runtime, folds::Folded, steps::running_turn};

/// The hosts that a session's owner has approved.
#[derive(Default)]
pub(crate) struct Grants {
    pub granted: Vec<Grant>,
    asked: Vec<Host>,
}

impl Grants {
    pub fn apply(&mut self, body: &Body) {
        match body {
            Body::ApprovalRequested(request) => {
                self.asked = request.hosts.iter().flat_map(|host| host.parse()).collect()
            }
            Body::ApprovalAnswered(answer) if answer.decision == Decision::Approved => {
                self.granted.extend(self.asked.drain(..).map(|host| Grant { host, by_operator: answer.by_operator }));
            }
            _ => {}
        }
    }
}

impl Runtime {
    /// True if the turn's next tool call may run. If not, what became of it is in the log. Needs no sandbox.
    pub(super) async fn passes_the_gate(&self, order: &Order) -> Result<bool> {
        let rule = |fold: &Folded, job: &Job| {
            let turn = running_turn(job)?;
            let call = ToolCall::from(turn.pending_tools.front().ok_or(Error::Superseded)?);
            let answer =
                turn.approval.iter().flat_map(|asked| &asked.1).find(|to| to.tool_call_id == call.tool_call_id);
            let mut reachable = self.sandboxes.open_hosts();
            reachable.extend(fold.grants.granted.iter().map(|grant| grant.host.clone()));
            Ok((policy::rule_on(&call, job.mode, &reachable, answer), call, turn.id))
        };
        if self.recall(order, rule).await?.0 == Ruling::Run {
            return Ok(true);
        }
        let (mut tx, (ruling, call, turn)) = self.begin_with(order, rule).await?;
        match ruling {
            Ruling::Run => return Ok(true),
            Ruling::Decline(output) => Self::decline_tool(&mut tx, turn, call, output).await?,
            Ruling::Ask { command, hosts } => {
                let (job_id, id) = (order.address.job, call.tool_call_id);
                let hosts = hosts.iter().map(Host::to_string).collect();
                let request = ApprovalRequested { job_id, tool_call_id: id.clone(), command, hosts };
                tx.append(NewEvent::new(&id, Some(turn), Body::ApprovalRequested(request))).await?;
                let paused = JobPaused { job_id, reason: PauseReason::Approval };
                tx.append(NewEvent::new(&id, Some(turn), Body::JobPaused(paused))).await?;
            }
        }
        tx.commit().await?;
        Ok(false)
    }

    pub(crate) async fn decline_tool(tx: &mut SessionTx, turn: TurnId, call: ToolCall, output: String) -> Result<()> {
        let id = call.tool_call_id.clone();
        let result = ToolResult {
            tool_call_id: id.clone(),
            tool_name: call.tool_name.clone(),
            ok: false,
            output,
            source_digest: None,
        };
        let event = |body| NewEvent::new(&id, Some(turn), body);
        Ok(tx.decline_tool(event(Body::ToolCall(call)), event(Body::ToolResult(result))).await?)
    }

    pub(crate) async fn open_granted_hosts(&self, grants: Vec<Grant>, sandbox: &Sandbox) -> Result<()> {
        if !grants.is_empty() {
            self.sandboxes.grant(sandbox.name(), &grants).await?;
        }
        Ok(())
    }
}
