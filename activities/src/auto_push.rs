//! Pushes checkpoints to their projects' remotes. What is due is a row in Postgres, so any worker can take it up after a
//! crash, and no job waits for it.

use std::time::Duration;

use siesta_commands::{CommandError, pushes::push_checkpoint, redactor, remotes::Remotes};
use siesta_events::{Body, NoticeCode};
use siesta_history::{HistoryError, RemoteError};
use siesta_store::{DuePush, Transition};
use tokio::task::JoinSet;

use crate::{Result, lease::while_leased};

const ASK_EVERY: Duration = Duration::from_secs(1);
const PUSHES_AT_ONCE: usize = 8;
const LONGEST_PAUSE: Duration = Duration::from_secs(300);
/// Most outages pass before so many tries, and are not worth a word.
const WARN_AT_FAILURE: u32 = 5;

pub async fn push_checkpoints(remotes: Remotes) {
    let mut pushing = JoinSet::new();
    loop {
        while pushing.try_join_next().is_some() {}
        // The reconciler reports an outage of Postgres already.
        for due in remotes.store.claim_due_pushes(PUSHES_AT_ONCE - pushing.len()).await.unwrap_or_default() {
            let remotes = remotes.clone();
            pushing.spawn(async move {
                if let Err(error) = push(&remotes, &due).await {
                    tracing::warn!(%error, session = %due.session, "a checkpoint's push will be tried again");
                }
            });
        }
        tokio::time::sleep(ASK_EVERY).await;
    }
}

async fn push(remotes: &Remotes, due: &DuePush) -> Result<()> {
    let store = &remotes.store;
    let redactor = redactor(&remotes.sealer, &store.session(due.session).await?);
    let pushed = while_leased(|| store.renew_push(due), async { Ok(push_checkpoint(remotes, due).await) }).await?;

    let checkpoint = &due.commit.as_str()[..7];
    let mut tx = store.lock(due.session).await?;
    let (transition, event) = match pushed {
        Ok(pushed) => (tx.finish_push(due).await?, pushed.map(Body::SessionPushed)),
        Err(error) if may_pass(&error) => {
            let pause = Duration::from_secs(2u64.saturating_pow(due.failures)).min(LONGEST_PAUSE);
            let text = format!("The checkpoint {checkpoint} is not pushed yet, and Siesta keeps trying. {error}");
            let notice = Body::warning(NoticeCode::PushDelayed, redactor.redact(text));
            (tx.postpone_push(due, pause).await?, (due.failures + 1 == WARN_AT_FAILURE).then_some(notice))
        }
        Err(error) => {
            let text = format!("The checkpoint {checkpoint} was not pushed. {error}");
            (tx.finish_push(due).await?, Some(Body::warning(NoticeCode::PushRefused, redactor.redact(text))))
        }
    };
    if transition == Transition::Made
        && let Some(event) = event
    {
        tx.append_next(event).await?;
    }
    Ok(tx.commit().await?)
}

fn may_pass(error: &CommandError) -> bool {
    match error {
        CommandError::History(HistoryError::Remote(RemoteError::Unreachable(_)) | HistoryError::Io(_)) => true,
        CommandError::History(error) => error.is_outage(),
        CommandError::Store(error) => error.is_outage(),
        _ => false,
    }
}
