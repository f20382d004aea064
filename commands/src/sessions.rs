//! Resuming a session, putting it away, branching it, and replacing its preview's address.

use std::{sync::Arc, time::Duration};

use siesta_events::{Body, Boundary, EnvScope, Seq, SessionId, payload::PreviewReady};
use siesta_sandbox::{PreviewBase, Sandbox, SandboxName, SandboxProvider};
use siesta_store::{Sealer, SessionRow, Store};
use siesta_workflows::{Maintenance, MaintenanceOutcome};

use crate::{CommandError, Queue, Result};

const TELL_TIMEOUT: Duration = Duration::from_secs(2);
const PUT_AWAY_TIMEOUT: Duration = Duration::from_secs(60);

/// Continues the caller's paused job, or else resumes the session's sandbox.
pub async fn open(queue: &Queue, session: &SessionRow) -> Result<()> {
    queue.store.mark_active(session.id).await?;
    let mut tx = queue.store.lock(session.id).await?;
    queue.require_sandbox_share(session, &mut tx).await?;
    if queue.commit_and_continue_own(session, tx).await?.is_none() {
        queue.dispatcher.start_maintenance(Maintenance::Resume(session.id)).await?;
    }
    Ok(())
}

/// Puts the sandbox away, and returns once it is.
pub async fn close(queue: &Queue, session: &SessionRow) -> Result<()> {
    if queue.store.lock(session.id).await?.state().is_busy() {
        return Err(CommandError::Busy);
    }
    let put_away = queue.dispatcher.run_maintenance(Maintenance::PutAway(session.id));
    let put_away = tokio::time::timeout(PUT_AWAY_TIMEOUT, put_away).await;
    match put_away.map_err(|late| CommandError::Unavailable { what: "a worker", cause: late.to_string() })? {
        Ok(MaintenanceOutcome::Done) => Ok(()),
        Ok(MaintenanceOutcome::Busy) => Err(CommandError::Busy),
        Err(error) => {
            Err(CommandError::Unavailable { what: "what it needs to put this project away", cause: error.to_string() })
        }
    }
}

/// Makes a new session with the conversation and the files as they were at `seq`.
pub async fn branch(store: &Store, session: &SessionRow, seq: Seq) -> Result<SessionId> {
    let mut events = store.events_of(session.id, Boundary::TYPES).await?;
    events.retain(|event| event.seq <= session.head);
    match Boundary::nearest(&events, session.head, seq) {
        Some(boundary) if boundary.seq == seq => Ok(store.branch(session, boundary).await?),
        nearest => Err(CommandError::NotABoundary { seq, nearest: nearest.map(|boundary| boundary.seq) }),
    }
}

/// Gives the preview a new address, which it returns, and closes what is open at the old one.
pub async fn replace_address(
    queue: &Queue,
    sandboxes: &Arc<dyn SandboxProvider>,
    sealer: &Sealer,
    previews: &PreviewBase,
    session: &SessionRow,
) -> Result<String> {
    let mut tx = queue.store.lock(session.id).await?;
    let key = tx.replace_preview_key().await?;
    let url = previews.url_for(&key);
    // A dev server restarts to learn its address, which would cut off a page that is already loading from there.
    if let Some(running) = &session.sandbox {
        let name = SandboxName::new(session.id, running.generation).at(&running.place);
        let (values, former) = (session.env.open_for(sealer, EnvScope::Preview), session.env.open_former(sealer));
        let sandbox = Sandbox::new(sandboxes.clone(), name);
        let _ = tokio::time::timeout(TELL_TIMEOUT, sandbox.set_env(values, former, Some(&url))).await;
    }
    if tx.preview_url().await?.is_some() {
        tx.append_next(Body::PreviewReady(PreviewReady { url: url.clone(), port: previews.port_for(&key) })).await?;
    }
    tx.commit().await?;
    if session.sandbox.is_some() {
        // This tells a dev server that could not be told above.
        let resume = Maintenance::Resume(session.id);
        queue.dispatcher.in_background(move |dispatcher| async move { dispatcher.start_maintenance(resume).await });
    }
    Ok(url)
}
