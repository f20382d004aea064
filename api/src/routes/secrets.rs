//! Naming the secrets that would leave with a session's history or ledger. No answer holds a value.

use std::collections::BTreeSet;

use axum::{Json, extract::State};
use siesta_events::{Seq, SessionId, clip};
use siesta_history::Repository;
use siesta_store::SessionRow;

use super::files;
use crate::{
    Server, Shared,
    extract::OwnedSession,
    problem::Reply,
    wire::{SecretFile, Secrets},
};

const EVENTS_AT_ONCE: u32 = 1000;
const MAX_LIST_BYTES: usize = 1500;

/// The files with secrets that an export or a push would hold, and the environment values that the ledger would.
#[utoipa::path(get, path = "/api/sessions/{id}/secrets", operation_id = "listSecrets", params(("id" = SessionId, Path)),
    responses((status = 200, body = Secrets)))]
pub async fn list(State(server): State<Shared>, OwnedSession(session, _): OwnedSession) -> Reply<Json<Secrets>> {
    let (repository, _) = files::open(&server, &session, None).await?;
    let files = in_history(&server, &session, &repository, &[]).await?;
    Ok(Json(Secrets { files, in_ledger: in_ledger(&server, &session).await? }))
}

/// Leaves out what the reader has already, in the commits that it `has`.
pub async fn in_history(
    server: &Server,
    session: &SessionRow,
    repository: &Repository,
    has: &[String],
) -> Reply<Vec<SecretFile>> {
    let found = repository.secret_files(session.commit.as_str(), has, server.redactor(session).secrets()).await?;
    let files = found.into_iter().map(|(path, file)| SecretFile {
        path,
        names: file.names.into_iter().collect(),
        in_latest_commit: file.in_tip,
    });
    Ok(files.collect())
}

/// For a sentence.
pub fn listed(files: &[SecretFile]) -> String {
    clip(&files.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "), MAX_LIST_BYTES).to_string()
}

async fn in_ledger(server: &Server, session: &SessionRow) -> Reply<Vec<String>> {
    let secrets = server.redactor(session).secrets();
    let mut names = BTreeSet::new();
    let mut after = Seq::default();
    while !secrets.is_empty() && after < session.head {
        let page = server.store.page(session.id, after, EVENTS_AT_ONCE).await?;
        let logged = secrets.iter().filter(|(_, text)| page.iter().any(|event| event.json.contains(text.as_str())));
        names.extend(logged.map(|(name, _)| name.clone()));
        after = page.last().map_or(session.head, |last| last.seq);
    }
    Ok(names.into_iter().collect())
}
