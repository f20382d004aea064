//! Keeps an app's environment values out of text, and names the secrets that would leave with a session.

use std::collections::{BTreeMap, BTreeSet};

use siesta_events::{Seq, clip};
use siesta_history::{Repository, SecretFile};
use siesta_sandbox::Redactor;
use siesta_store::{Sealer, SessionRow, Store, split_scope};

use crate::Result;

const EVENTS_AT_ONCE: u32 = 1000;
const MAX_LIST_BYTES: usize = 1500;

pub fn redactor(sealer: &Sealer, session: &SessionRow) -> Redactor {
    let stored = session.env.open(sealer).into_iter();
    let values: Vec<_> = stored.map(|(name, value)| (split_scope(&name).1.to_owned(), value)).collect();
    Redactor::new(values.iter().map(|(name, value)| (name, value)), &session.env.open_former(sealer))
}

/// The files with secrets, by path. It leaves out what the reader has already, in the commits that it `has`.
pub async fn in_history(
    repository: &Repository,
    redactor: &Redactor,
    session: &SessionRow,
    has: &[String],
) -> Result<BTreeMap<String, SecretFile>> {
    Ok(repository.secret_files(session.commit.as_str(), has, redactor.secrets()).await?)
}

/// The names of the environment values that were logged before they were set.
pub async fn in_ledger(store: &Store, redactor: &Redactor, session: &SessionRow) -> Result<Vec<String>> {
    let secrets = redactor.secrets();
    let mut names = BTreeSet::new();
    let mut after = Seq::default();
    while !secrets.is_empty() && after < session.head {
        let page = store.page(session.id, after, EVENTS_AT_ONCE).await?;
        let logged = secrets.iter().filter(|(_, text)| page.iter().any(|event| event.json.contains(text.as_str())));
        names.extend(logged.map(|(name, _)| name.clone()));
        after = page.last().map_or(session.head, |last| last.seq);
    }
    Ok(names.into_iter().collect())
}

/// Describes one file with secrets, for a person. `names` are the variables that it gives a value.
pub fn describe(path: &str, names: &[String], in_latest_commit: bool) -> String {
    let held = if names.is_empty() { "a private key".into() } else { names.join(", ") };
    let place = if in_latest_commit { "" } else { ", in an earlier commit" };
    format!("{path} ({held}{place})")
}

/// Lists the files for a sentence.
pub(crate) fn listed(files: &BTreeMap<String, SecretFile>) -> String {
    let described = files.iter().map(|(path, file)| describe(path, &Vec::from_iter(file.names.clone()), file.in_tip));
    clip(&described.collect::<Vec<_>>().join(", "), MAX_LIST_BYTES).into()
}
