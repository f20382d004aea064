//! Finding the secrets that a history holds, so that its owner can be told before it goes anywhere.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use bstr::ByteSlice;
use git2::{ObjectType, Oid};

use crate::{Repository, Result};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SecretFile {
    /// The variables that it gives a value, in any commit. A private key has no name.
    pub names: BTreeSet<String>,
    pub in_tip: bool,
}

impl Repository {
    /// Finds the files with secrets in `tip` and its ancestors, keyed by path: env files, registry tokens, private
    /// keys, and any file that holds one of `values`, each a name and a text. What the reader has already, in the
    /// commits that it `has`, is passed over.
    pub async fn secret_files(
        &self,
        tip: &str,
        has: &[String],
        values: Vec<(String, String)>,
    ) -> Result<BTreeMap<String, SecretFile>> {
        let tip = Oid::from_str(tip)?;
        let has: Vec<_> = has.iter().filter_map(|id| Oid::from_str(id).ok()).collect();
        self.with_git(move |git| {
            let mut seen_trees = HashSet::new();
            let mut known_blobs = HashSet::new();
            let has: Vec<_> = has.into_iter().filter(|id| git.find_commit(*id).is_ok()).collect();
            for commit in ancestry(git, &has)? {
                visit_files(git, commit, &mut seen_trees, |_, blob| {
                    known_blobs.insert(blob);
                    Ok(())
                })?;
            }

            let mut found = BTreeMap::new();
            let mut seen_files = HashSet::new();
            for commit in std::iter::once(tip).chain(ancestry(git, &[tip])?) {
                visit_files(git, commit, &mut seen_trees, |path, blob| {
                    let kind = Kind::of(&path);
                    let could_hold_one = kind != Kind::Other || !values.is_empty();
                    if !could_hold_one || known_blobs.contains(&blob) || !seen_files.insert((path.clone(), blob)) {
                        return Ok(());
                    }
                    if let Some(names) = secrets_in(kind, git.find_blob(blob)?.content(), &values) {
                        let first_seen = SecretFile { names: BTreeSet::new(), in_tip: commit == tip };
                        found.entry(path).or_insert(first_seen).names.extend(names);
                    }
                    Ok(())
                })?;
            }
            Ok(found)
        })
        .await
    }
}

fn ancestry(git: &git2::Repository, tips: &[Oid]) -> Result<Vec<Oid>> {
    let mut walk = git.revwalk()?;
    for tip in tips {
        walk.push(*tip)?;
    }
    Ok(walk.collect::<Result<_, _>>()?)
}

/// Visits a commit's files. A folder that has been seen is not entered again, so the cost of a history follows what
/// changed in it.
fn visit_files(
    git: &git2::Repository,
    commit: Oid,
    seen_trees: &mut HashSet<Oid>,
    mut visit: impl FnMut(String, Oid) -> Result<()>,
) -> Result<()> {
    let mut folders = vec![(String::new(), git.find_commit(commit)?.tree_id())];
    while let Some((folder, tree)) = folders.pop() {
        if !seen_trees.insert(tree) {
            continue;
        }
        for entry in &git.find_tree(tree)? {
            let path = format!("{folder}{}", entry.name_bytes().to_str_lossy());
            match entry.kind() {
                Some(ObjectType::Tree) => folders.push((path + "/", entry.id())),
                Some(ObjectType::Blob) => visit(path, entry.id())?,
                _ => {}
            }
        }
    }
    Ok(())
}

/// What a file's name says that it may hold.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Env,
    Npmrc,
    Key,
    Other,
}

impl Kind {
    fn of(path: &str) -> Self {
        match file_name(path) {
            _ if holds_env_values(path) => Self::Env,
            ".npmrc" => Self::Npmrc,
            name if name.ends_with(".pem") || name.ends_with(".key") || name.starts_with("id_") => Self::Key,
            _ => Self::Other,
        }
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub(crate) fn holds_env_values(path: &str) -> bool {
    let name = file_name(path);
    let is_env_file = name.ends_with(".env") || name.starts_with(".env.") || matches!(name, ".envrc" | ".dev.vars");
    is_env_file && !name.split('.').any(|part| matches!(part, "example" | "sample" | "template"))
}

/// The names of the secrets in a file, or `None` if it holds no secret.
fn secrets_in(kind: Kind, content: &[u8], values: &[(String, String)]) -> Option<Vec<String>> {
    let mut names = match kind {
        Kind::Env => assigned_names(content),
        Kind::Npmrc => assigned_names(content).into_iter().filter(|name| name.starts_with('_')).collect(),
        Kind::Key | Kind::Other => Vec::new(),
    };
    names.extend(values.iter().filter(|(_, text)| content.contains_str(text)).map(|(name, _)| name.clone()));
    let is_private_key = kind == Kind::Key && content.contains_str("PRIVATE KEY-----");
    (is_private_key || !names.is_empty()).then_some(names)
}

/// The variables that a file gives a value. A line that is commented out counts, as its value can be read all the same.
fn assigned_names(content: &[u8]) -> Vec<String> {
    let name_on = |line: &str| {
        let (before, value) = line.split_once('=')?;
        let before = before.trim_start_matches(['#', ' ', '\t']).trim_start_matches("export ");
        // In an .npmrc, a registry's address and a colon come first.
        let name = before.rsplit(':').next()?.trim();
        let is_name = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        // The last line of a key in base64 ends with `=`, and must not be shown as a name.
        let value = value.trim().trim_matches(['"', '\'', '=']);
        (is_name && !value.is_empty() && !value.starts_with("${")).then(|| name.to_owned())
    };
    encoding_rs::UTF_8.decode(content).0.lines().filter_map(name_on).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_file_that_gives_a_secret_is_named() {
        let found =
            |path, content: &str| secrets_in(Kind::of(path), content.as_bytes(), &[]).map(|names| names.join(" "));
        let env = "\u{feff}A=1\r\nexport B = 'x'\n# C=old\n# set it = later\nEMPTY=\"\"\nPEM=\"abc\ndef==\"";
        assert_eq!(found("api/.env.local", env).as_deref(), Some("A B C PEM"));
        assert_eq!(found(".npmrc", "fund=false\n//npm.example/:_authToken=abc").as_deref(), Some("_authToken"));
        assert_eq!(found("tls/site.pem", "-----BEGIN PRIVATE KEY-----").as_deref(), Some(""));
        for (path, content) in [
            (".env.example", "A=1"),
            (".env", "A="),
            (".npmrc", "//npm.example/:_authToken=${TOKEN}"),
            ("tls/site.pem", "-----BEGIN CERTIFICATE-----"),
        ] {
            assert_eq!(found(path, content), None, "{path}");
        }
    }
}
