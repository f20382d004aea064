//! One tool call.

use std::sync::Arc;

use siesta_agent::tools::{self, Outcome, Picture, Written};
use siesta_events::{
    Body, ChangeType, EffectId, EffectKind, OutputStream, Turn,
    payload::{CommandOutput, EffectIndeterminate, FileChanged, ToolCall, ToolResult},
};
use siesta_history::Blob;
use siesta_sandbox::{Redactor, Sandbox, SandboxError, blob_id, proto};
use siesta_store::SessionRow;
use siesta_workflows::MAX_SAME_FAILURES;

use super::{
    gate::{self, Gate},
    ready_sandbox, running_turn,
};
use crate::{
    Error, Result,
    journal::{ClaimRequest, Effect, Fence, Piece, Writes},
    measures,
    sandboxes::Sandboxes,
    workspaces::{Workspaces, source},
};

const WARN_AFTER_SAME_FAILURES: usize = 3;
const INDETERMINATE: &str = "The sandbox stopped during this call, so whether it ran, and how far, is not known. Look \
                             at the current state before you repeat anything.";

pub async fn run_tool(fence: &mut Fence<'_>, sandboxes: &Arc<Sandboxes>, workspaces: &Workspaces) -> Result<Writes> {
    let open_hosts = sandboxes.open_hosts();
    if let Gate::Closed(_) = fence.view(|fold, job| gate::rule(fold, job, &open_hosts)).await? {
        // This worker may not have read the owner's answer yet.
        fence.latest_job().await?;
        if let Gate::Closed(writes) = fence.view(|fold, job| gate::rule(fold, job, &open_hosts)).await? {
            return Ok(writes);
        }
    }
    let (session, sandbox) = ready_sandbox(fence, sandboxes).await?;
    sandboxes.grant(&sandbox, &fence.view(|fold, _| Ok(fold.grants.clone())).await?).await?;

    let claiming = fence.claim(|_, job| {
        let turn = running_turn(job)?;
        let call = ToolCall::from(turn.pending_tools.front().ok_or(Error::Superseded)?);
        let request = ClaimRequest {
            id: call.tool_call_id.clone(),
            turn: turn.id,
            call: Body::ToolCall(call.clone()),
            preamble: Vec::new(),
            hold: None,
            kept_at: None,
        };
        Ok((request, (turn.clone(), call)))
    });
    let (effect, (turn, call)) = claiming.await?;
    let sandbox = sandbox.at_epoch(effect.epoch());
    effect.hold(run_and_record(&effect, &turn, &call, &sandbox, workspaces, &session)).await?;

    // Another machine can be lost with its disk, and that must not undo a step that was paid for.
    if !sandbox.name().place.is_empty()
        && !tools::is_read_only(&call.tool_name)
        && let Err(error) = fence.unless_cancelled(workspaces.save(&sandbox, session.id)).await
    {
        tracing::warn!(%error, "a step's changes will be saved by the timer");
    }
    Ok(Writes::new())
}

async fn run_and_record(
    effect: &Effect<'_>,
    turn: &Turn,
    call: &ToolCall,
    sandbox: &Sandbox,
    workspaces: &Workspaces,
    session: &SessionRow,
) -> Result<()> {
    let redactor = &workspaces.redactor(session);
    let (live, output) = tokio::sync::mpsc::unbounded_channel();
    let run = async {
        if let Some(refusal) = tools::refuse_stand_in(call, redactor) {
            return Ok(refusal);
        }
        match tools::run(sandbox, call, live).await {
            Err(SandboxError::Unreachable(_)) => tools::collect(sandbox, call).await,
            ran => ran,
        }
    };
    let run = async { Ok(stopping_on_cancel(effect, sandbox, run).await) };
    let (outcome, ()) = tokio::try_join!(run, effect.stream(output, 0))?;
    if let Ok(Outcome { picture: Some(Picture { image, bytes }), .. }) = &outcome {
        workspaces.save_blob(session.project, Blob::Image(&image.image_id), bytes.clone()).await?;
    }
    match outcome {
        // The call stays open, and is collected once the sandbox answers again.
        Err(error @ SandboxError::Unreachable(_)) => Err(error.into()),
        _ => record_outcome(effect, turn, call, outcome, Some(sandbox), redactor).await,
    }
}

/// A cancel ends the command, and its outcome is still waited for and recorded.
pub async fn stopping_on_cancel<T>(effect: &Effect<'_>, sandbox: &Sandbox, run: impl Future<Output = T>) -> T {
    let mut run = std::pin::pin!(run);
    tokio::select! {
        outcome = &mut run => outcome,
        () = effect.cancelled() => tokio::join!(run, sandbox.stop(&effect.id.0)).0,
    }
}

pub async fn record_outcome(
    effect: &Effect<'_>,
    turn: &Turn,
    call: &ToolCall,
    outcome: Result<Outcome, SandboxError>,
    sandbox: Option<&Sandbox>,
    redactor: &Redactor,
) -> Result<()> {
    let mut bodies = Vec::new();
    // A command's edits are logged only at the commit, so this is how the same failure is told from progress.
    let source_digest = match (&outcome, sandbox) {
        (Ok(Outcome { ok: false, .. }), Some(sandbox)) => source::source_digest(sandbox).await.ok(),
        _ => None,
    };
    let counted_as = outcome.as_ref().map_or(measures::INDETERMINATE, |outcome| measures::outcome(outcome.ok));
    let Outcome { ok, mut output, written, picture } = match outcome {
        Ok(outcome) => outcome,
        Err(SandboxError::Fenced) => return Err(Error::Superseded),
        Err(error) => {
            tracing::warn!(%error, effect = %effect.id, "a tool call's outcome cannot be learned");
            bodies.push(Body::EffectIndeterminate(EffectIndeterminate {
                effect_id: effect.id.clone(),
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
            tool_call_id: Some(effect.id.clone()),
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
        tool_call_id: effect.id.clone(),
        tool_name: call.tool_name.clone(),
        ok,
        output: redactor.redact(output),
        source_digest,
        picture: picture.map(|picture| picture.image),
    }));
    measures::effect(EffectKind::Tool, counted_as);
    effect.record(bodies.into_iter().map(|body| effect.event(body)).collect()).await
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
