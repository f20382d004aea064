//! Keeps the app's data ignored when a restore brings back rules from before it existed. Otherwise the next turn would
//! take it for source, and commit it or, on failing, delete it.

use std::collections::BTreeSet;

use siesta_events::CommitSha;
use siesta_history::{File, Mode, Repository};
use siesta_sandbox::Sandbox;

use super::source;
use crate::Result;

pub const IGNORE_FILE: &str = ".gitignore";

/// Call it once the workspace holds `to`'s files. Returns the ignore file that it wrote there, if it had to.
pub async fn cover(
    sandbox: &Sandbox,
    repository: &Repository,
    from: &CommitSha,
    to: &CommitSha,
) -> Result<Option<File>> {
    let mut source: BTreeSet<_> = repository.entries(to.as_str()).await?.into_iter().map(|entry| entry.path).collect();
    let restored_rules = repository.files(to.as_str(), source.get(IGNORE_FILE).into_iter().cloned().collect()).await?;
    // An earlier try at this step may have added its rules already.
    let stale = restored_rules.is_empty().then(|| IGNORE_FILE.to_owned());
    sandbox.apply(stale.into_iter().collect(), source::to_sandbox(restored_rules.clone())).await?;
    let seen = sandbox.scan(source.iter().cloned().collect()).await?;
    let seen = seen.entries.into_iter().map(|entry| entry.path).chain(seen.left_out);
    let data: Vec<_> = seen.filter(|path| !source.contains(path)).collect();
    if data.is_empty() {
        return Ok(None);
    }
    source.extend(repository.entries(from.as_str()).await?.into_iter().map(|entry| entry.path));
    let mut content = restored_rules.into_iter().next().map(|file| file.content).unwrap_or_default();
    content.extend(format!("\n# The app's data\n{}", rules(&data, &source)).bytes());
    let file = File { path: IGNORE_FILE.into(), mode: Mode::Regular, content };
    sandbox.apply(Vec::new(), source::to_sandbox(vec![file.clone()])).await?;
    Ok(Some(file))
}

/// Each names the widest folder that holds no source, or else the file.
fn rules(data: &[String], source: &BTreeSet<String>) -> String {
    let holds_source =
        |folder: &str| source.range(folder.to_owned()..).next().is_some_and(|path| path.starts_with(folder));
    let widest = |path: &str| {
        let mut folders = path.match_indices('/').map(|(end, _)| &path[..=end]);
        folders.find(|folder| !holds_source(folder)).unwrap_or(path).to_owned()
    };
    let literal = |c: char| match c {
        '\\' | '*' | '?' | '[' | ']' | '{' | '}' | ' ' => format!("\\{c}"),
        '\n' | '\r' => "?".into(),
        _ => c.into(),
    };
    let covered: BTreeSet<_> = data.iter().map(|path| widest(path)).collect();
    covered.iter().map(|path| format!("/{}\n", path.chars().map(literal).collect::<String>())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_covers_no_source_and_takes_a_name_literally() {
        let data = ["uploads/1/a", "uploads/b", "server/data/db", "src/[a] *\n.db"].map(String::from);
        let source = ["server/main.ts", "src/App.tsx", "uploads.ts"].map(String::from).into();
        assert_eq!(rules(&data, &source), "/server/data/\n/src/\\[a\\]\\ \\*?.db\n/uploads/\n");
    }
}
