//! One tool call.

use std::sync::Arc;

use siesta_agent::tools::{self, Outcome, Written};
use siesta_events::{
    Body, ChangeType, EffectId, EffectKind, NewEvent, OutputStream, Turn,
    payload::{CommandOutput, EffectIndeterminate, FileChanged, ToolCall, ToolResult},
};
use siesta_sandbox::{Redactor, Sandbox, SandboxError, blob_id, proto};
use siesta_workflows::{JobAddress, MAX_SAME_FAILURES, Order};

use super::{Effect, Piece};
use crate::{Error, Result, Runtime, measures, sandboxes::workspace, steps::running_turn};

const WARN_AFTER_SAME_FAILURES: usize = 3;
const INDETERMINATE: &str = "The sandbox stopped during this call, so whether it ran, and how far, is not known. Look \
                             at the current state before you repeat anything.";

impl Runtime {
    pub(crate) async fn run_tool(self: &Arc<Self>, order: &Order) -> Result<()> {
        if !self.passes_the_gate(order).await? {
            return Ok(());
        }
        let (session, sandbox) = self.session_with_sandbox(order.address).await?;
        self.open_granted_hosts(self.recall(order, |fold, _| Ok(fold.grants.granted.clone())).await?, &sandbox).await?;
        let (mut tx, job) = self.begin(order).await?;
        let turn = running_turn(&job)?;
        let call = ToolCall::from(turn.pending_tools.front().ok_or(Error::Superseded)?);
        let event = NewEvent::new(&call.tool_call_id, Some(turn.id), Body::ToolCall(call.clone()));
        let claim = tx.claim(event).await?.ok_or(Error::Superseded)?;
        tx.commit().await?;

        let effect = Effect { runtime: self, claim, id: call.tool_call_id.clone(), turn: turn.id };
        let sandbox = sandbox.at_epoch(claim.fence.epoch);
        let (live, output) = tokio::sync::mpsc::unbounded_channel();
        let redactor = self.redactor(&session);
        let run = async {
            if let Some(refusal) = tools::refuse_stand_in(&call, &redactor) {
                return Ok(refusal);
            }
            match tools::run(&sandbox, &call, live).await {
                Err(SandboxError::Unreachable(_)) => tools::collect(&sandbox, &call).await,
                ran => ran,
            }
        };
        let work = async {
            let run = async { Ok(effect.stopping_on_cancel(order.address, &sandbox, run).await) };
            let (outcome, ()) = tokio::try_join!(run, effect.stream(output))?;
            match outcome {
                // The call stays open, and is collected once the sandbox answers again.
                Err(error @ SandboxError::Unreachable(_)) => Err(error.into()),
                _ => effect.record_tool_outcome(turn, &call, outcome, Some(&sandbox), &redactor).await,
            }
        };
        effect.hold(work).await?;

        // Another machine can be lost with its disk, and that must not undo a step that was paid for.
        if !sandbox.name().place.is_empty()
            && !tools::is_read_only(&call.tool_name)
            && let Err(error) = self.unless_cancelled(order.address, self.save(&sandbox, session.id)).await
        {
            tracing::warn!(%error, "a step's changes will be saved by the timer");
        }
        Ok(())
    }
}

impl Effect<'_> {
    /// A cancel ends the command, and its outcome is still waited for and recorded.
    pub(super) async fn stopping_on_cancel<T>(
        &self,
        job: JobAddress,
        sandbox: &Sandbox,
        run: impl Future<Output = T>,
    ) -> T {
        let mut run = std::pin::pin!(run);
        tokio::select! {
            outcome = &mut run => outcome,
            () = self.runtime.cancelled(job) => tokio::join!(run, sandbox.stop(&self.id.0)).0,
        }
    }

    pub(super) async fn record_tool_outcome(
        &self,
        turn: &Turn,
        call: &ToolCall,
        outcome: Result<Outcome, SandboxError>,
        sandbox: Option<&Sandbox>,
        redactor: &Redactor,
    ) -> Result<()> {
        let mut bodies = Vec::new();
        // A command's edits are logged only at the commit, so this is how the same failure is told from progress.
        let source_digest = match (&outcome, sandbox) {
            (Ok(Outcome { ok: false, .. }), Some(sandbox)) => workspace::source_digest(sandbox).await.ok(),
            _ => None,
        };
        let counted_as = outcome.as_ref().map_or(measures::INDETERMINATE, |outcome| measures::outcome(outcome.ok));
        let Outcome { ok, mut output, written } = match outcome {
            Ok(outcome) => outcome,
            Err(SandboxError::Fenced) => return Err(Error::Superseded),
            Err(error) => {
                tracing::warn!(%error, effect = %self.id, "a tool call's outcome cannot be learned");
                bodies.push(Body::EffectIndeterminate(EffectIndeterminate {
                    effect_id: self.id.clone(),
                    kind: EffectKind::Tool,
                }));
                Outcome::failed(INDETERMINATE)
            }
        };
        if let Some(Written { path, old, new }) = written {
            bodies.push(Body::FileChanged(FileChanged {
                diff: redactor.redact(siesta_history::unified_diff(&path, old.as_deref(), &new)?),
                change_type: if old.is_some() { ChangeType::Modified } else { ChangeType::Created },
                blob_id: Some(blob_id(&new)),
                tool_call_id: Some(self.id.clone()),
                path,
            }));
        }
        let failures = turn.failures_of(call, source_digest.as_deref()) + 1;
        if !ok && failures >= WARN_AFTER_SAME_FAILURES {
            output += &format!(
                "\n[Siesta] This very call has now failed {failures} times. Try another way: at {MAX_SAME_FAILURES} the \
                 turn is stopped."
            );
        }
        bodies.push(Body::ToolResult(ToolResult {
            tool_call_id: self.id.clone(),
            tool_name: call.tool_name.clone(),
            ok,
            output: redactor.redact(output),
            source_digest,
        }));
        measures::effect(EffectKind::Tool, counted_as);
        self.record(bodies.into_iter().map(|body| self.event(body)).collect()).await
    }
}

impl Piece for proto::Output {
    fn absorb(&mut self, next: Self) -> Option<Self> {
        if self.stderr != next.stderr {
            return Some(next);
        }
        self.text.push_str(&next.text);
        None
    }

    fn into_body(self, tool_call_id: EffectId) -> Body {
        let stream = if self.stderr { OutputStream::Stderr } else { OutputStream::Stdout };
        Body::CommandOutput(CommandOutput { tool_call_id, stream, chunk: self.text })
    }
}
