//! The one turn of an import, which says what the project needs.

use siesta_events::{Body, EnvScope, NoticeCode};
use siesta_verify::Needs;

use super::{
    commit::{complete_turn, in_turn},
    running_turn,
};
use crate::{
    Result,
    journal::{Fence, Writes},
    workspaces::Workspaces,
};

const IMPORTED: &str =
    "The owner imported this project. Read its files before you change them, and keep to its own ways.";

/// The import is the project's first commit, and the sandbox was made from it. Naming it is what gets it checked.
pub async fn record_import(fence: &mut Fence<'_>, workspaces: &Workspaces) -> Result<Writes> {
    let (job, _) = fence.take_over(Writes::new()).await?;
    let turn = running_turn(&job)?;
    let session = fence.session().await?;
    let repository = workspaces.repository(session.project).await?;
    let paths = repository.entries(session.commit.as_str()).await?.into_iter().map(|entry| entry.path);
    let files = repository.files(session.commit.as_str(), paths.filter(|path| Needs::reads(path)).collect()).await?;
    let given = workspaces.env_names(&session, EnvScope::Preview);
    let needs = move || Needs::of(files.iter().map(|file| (&*file.path, &*file.content)), &given).describe();
    let needs = tokio::task::spawn_blocking(needs).await.map_err(|error| crate::Error::Internal(error.to_string()))?;

    let mut writes = vec![in_turn(turn, ":change", Body::note(IMPORTED))];
    if let Some(text) = needs {
        writes.push(in_turn(turn, ":needs", Body::note(format!("The owner was told this of the project:\n{text}"))));
        writes.push(in_turn(turn, ":needs", Body::warning(NoticeCode::ImportNeeds, text)));
    }
    writes.extend(complete_turn(turn, Some(session.commit)));
    Ok(writes)
}
