//! A zip of a project's folder, as people make them. A `.git` inside gives the history, and the files go on top of it.

use std::{
    collections::BTreeMap,
    fs,
    io::{BufReader, Read},
};

use bstr::ByteSlice;
use git2::{Oid, Repository};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use zip::ZipArchive;

use super::{
    MANIFEST, MAX_FILE_BYTES, MAX_SOURCE_BYTES, Tidied,
    packs::Unpacked,
    refused, require_within_limits,
    tidy::{is_git_folder, is_litter, plain_manifest, require_inside, require_link_inside},
};
use crate::{Entry, File, HistoryError, Mode, Result, secrets::holds_env_values, trees};

/// These folders are left out unless git tracks them, whatever the project's own rules say.
const BUILD_OUTPUT: &[&str] = &["dist/", "build/", "coverage/", ".next/", ".svelte-kit/", ".vite/"];
const OWN_EXCLUDES: &str = ".git/info/exclude";

struct Member {
    index: usize,
    size: u64,
    mode: Mode,
}

struct Archive {
    zip: ZipArchive<BufReader<fs::File>>,
    /// The archive's files, keyed by their path from the project's top.
    members: BTreeMap<String, Member>,
}

pub fn read(git: &Repository, file: BufReader<fs::File>, remarks: &mut Vec<String>) -> Result<Tidied> {
    let mut archive = Archive::open(file)?;
    let head = archive.history(git, remarks)?;
    let tracked = head.map(|head| trees::entries(&git.find_commit(head)?.tree()?)).transpose()?.unwrap_or_default();
    let mut tracked: BTreeMap<_, _> = tracked.into_iter().map(|entry| (entry.path.clone(), entry)).collect();

    let rules = archive.ignore_rules()?;
    let in_project = archive.members.keys().filter(|path| !path.split('/').any(is_git_folder));
    let (kept, left_out): (Vec<_>, Vec<_>) =
        in_project.cloned().partition(|path| tracked.contains_key(path) || !is_ignored(path, &rules));
    require_within_limits(kept.iter().map(|path| (&**path, archive.members[path].size)))?;
    let is_there = |folder: &&&str| left_out.iter().any(|path| path.starts_with(**folder));
    remarks
        .extend(BUILD_OUTPUT.iter().filter(is_there).map(|folder| format!("{folder} was left out, as build output.")));
    let secrets: Vec<_> = left_out.into_iter().filter(|path| holds_env_values(path)).collect();
    if !secrets.is_empty() {
        remarks.push(format!("Left out: {}. Give the app those values under Environment values.", secrets.join(", ")));
    }

    // A zip from a browser or from Windows has no file modes, so they are then inferred.
    let has_modes = archive.members.values().any(|member| member.mode == Mode::Executable);
    let mut write = Vec::new();
    for path in kept {
        let mut file = File { content: archive.content(&path)?, mode: archive.members[&path].mode, path };
        if file.mode == Mode::Symlink {
            require_link_inside(&file.path, &file.content)?;
        }
        let was_executable = tracked.get(&file.path).map(|entry| entry.mode == Mode::Executable);
        if !has_modes && file.mode == Mode::Regular && was_executable.unwrap_or(file.content.starts_with(b"#!/")) {
            file.mode = Mode::Executable;
        }
        if file.path == MANIFEST
            && let Some(plain) = plain_manifest(&file.content, remarks)
        {
            file.content = plain;
        }
        match tracked.remove(&file.path) {
            Some(entry) if is_as_committed(git, &entry, &file)? => {}
            _ => write.push(trees::write_blob(git, &file)?),
        }
    }
    Ok(Tidied { head, delete: tracked.into_keys().collect(), write })
}

/// Whether a file is unchanged from its commit. Line endings and modes do not count, as a checkout on Windows has CRLF
/// and no modes.
fn is_as_committed(git: &Repository, entry: &Entry, file: &File) -> Result<bool> {
    let committed = git.find_blob(Oid::from_str(&entry.blob_id)?)?;
    let is_the_same = committed.content() == file.content || committed.content() == file.content.replace("\r\n", "\n");
    if is_the_same && entry.mode == Mode::Symlink {
        require_link_inside(&entry.path, committed.content())?;
    }
    Ok(is_the_same)
}

/// Whether a file is left out. Of the ignore rules that match it, the innermost decide.
fn is_ignored(path: &str, rules: &BTreeMap<String, Gitignore>) -> bool {
    let folders = path.rmatch_indices('/').map(|(end, _)| end + 1).chain([0]);
    let mut matches =
        folders.filter_map(|end| Some(rules.get(&path[..end])?.matched_path_or_any_parents(&path[end..], false)));
    holds_env_values(path)
        || BUILD_OUTPUT.iter().any(|folder| path.starts_with(folder))
        || matches.find(|matched| !matched.is_none()).is_some_and(|matched| matched.is_ignore())
}

impl Archive {
    fn open(file: BufReader<fs::File>) -> Result<Self> {
        let mut zip = ZipArchive::new(file).map_err(unreadable)?;
        let mut members = BTreeMap::new();
        for index in 0..zip.len() {
            let member = zip.by_index_raw(index).map_err(unreadable)?;
            // macOS writes UTF-8 without saying so, and PowerShell writes backslashes.
            let name = member.name_raw().to_str().unwrap_or(member.name()).replace('\\', "/");
            let path = name.split('/').filter(|part| *part != ".").collect::<Vec<_>>().join("/");
            if path.is_empty() || path.ends_with('/') || is_litter(&path) {
                continue;
            }
            require_inside(&path)?;
            let mode = match member.unix_mode() {
                _ if member.is_symlink() => Mode::Symlink,
                Some(mode) if mode & 0o100 != 0 => Mode::Executable,
                _ => Mode::Regular,
            };
            members.insert(path, Member { index, size: member.size(), mode });
        }
        let first_folder =
            members.keys().next().and_then(|path| path.split_once('/')).map(|(folder, _)| format!("{folder}/"));
        if let Some(wrapper) = first_folder.filter(|folder| members.keys().all(|path| path.starts_with(folder))) {
            members = members.into_iter().map(|(path, member)| (path[wrapper.len()..].to_owned(), member)).collect();
        }
        Ok(Self { zip, members })
    }

    /// It gives at most one byte more than the file's header declares, which is what the limits were checked against.
    fn reader(&mut self, path: &str) -> Result<impl Read> {
        let Member { index, size, .. } = &self.members[path];
        Ok(self.zip.by_index(*index).map_err(unreadable)?.take(size + 1))
    }

    fn content(&mut self, path: &str) -> Result<Vec<u8>> {
        let mut content = Vec::new();
        self.reader(path)?.read_to_end(&mut content).map_err(unreadable)?;
        if content.len() as u64 == self.members[path].size {
            Ok(content)
        } else {
            Err(unreadable(format!("{path} is not of the size that it declares")))
        }
    }

    fn text(&mut self, path: &str) -> Option<String> {
        if self.members.get(path)?.size > MAX_FILE_BYTES {
            return None;
        }
        Some(encoding_rs::UTF_8.decode(&self.content(path).ok()?).0.into())
    }

    fn paths_where(&self, wanted: impl Fn(&str) -> bool) -> Vec<String> {
        self.members.keys().filter(|path| wanted(path)).cloned().collect()
    }

    /// The ignore rules, keyed by the folder that they are for.
    fn ignore_rules(&mut self) -> Result<BTreeMap<String, Gitignore>> {
        let mut files = self.paths_where(|path| path == OWN_EXCLUDES);
        files.extend(self.paths_where(|path| path.rsplit('/').next() == Some(".gitignore")));
        require_within_limits(files.iter().map(|path| (&**path, self.members[path].size)))?;
        let mut builders = BTreeMap::new();
        for path in files {
            let folder = path.strip_suffix(".gitignore").unwrap_or_default().to_owned();
            let builder = builders.entry(folder).or_insert_with(|| GitignoreBuilder::new(""));
            // Git passes over a pattern that it cannot read, too.
            for line in self.text(&path).unwrap_or_default().lines() {
                let _ = builder.add_line(None, line);
            }
        }
        Ok(builders.into_iter().filter_map(|(folder, builder)| Some((folder, builder.build().ok()?))).collect())
    }

    /// Adds the history in `.git` to the repository, and returns its head. Only objects and refs are read: never the
    /// configuration or the hooks.
    fn history(&mut self, git: &Repository, remarks: &mut Vec<String>) -> Result<Option<Oid>> {
        if self.members.keys().any(|path| path == ".git" || path.starts_with(".git/reftable/")) {
            let why = "Its history was left out: it is a worktree or a submodule, or uses reftable.";
            remarks.push(format!("{why} To keep it, import what `git bundle create app.bundle HEAD` makes."));
            return Ok(None);
        }
        let Some(head) = self.head() else { return Ok(None) };
        if self.members.contains_key(".git/shallow") {
            remarks.push("Its history was left out, because it is a shallow clone's.".into());
            return Ok(None);
        }
        let is_object = |name: &str| {
            name.ends_with(".pack")
                || name.len() == 41 && name.bytes().all(|byte| byte == b'/' || byte.is_ascii_hexdigit())
        };
        let objects = self.paths_where(|path| path.strip_prefix(".git/objects/").is_some_and(is_object));
        if objects.iter().fold(0, |sum, path| self.members[path].size.saturating_add(sum)) > MAX_SOURCE_BYTES {
            return Err(HistoryError::TooLarge(format!("its .git holds more than {} MB", MAX_SOURCE_BYTES >> 20)));
        }
        let mut unpacked = Unpacked::default();
        for path in objects {
            if path.ends_with(".pack") {
                let counted = unpacked.count_pack(BufReader::new(self.reader(&path)?))?;
                counted.add(git, self.reader(&path)?)?;
            } else {
                unpacked.add_loose(git, &self.content(&path)?)?;
            }
        }
        Ok(Some(head))
    }

    /// The commit that is checked out, or `None` if there is no repository or it has no commit yet.
    fn head(&mut self) -> Option<Oid> {
        let head = self.text(".git/HEAD")?;
        let Some(branch) = head.trim().strip_prefix("ref: ") else { return head.trim().parse().ok() };
        let id = self.text(&format!(".git/{branch}")).or_else(|| {
            let packed = self.text(".git/packed-refs")?;
            packed.lines().find_map(|line| Some(line.strip_suffix(branch)?.strip_suffix(' ')?.to_owned()))
        });
        id?.trim().parse().ok()
    }
}

fn unreadable(error: impl std::fmt::Display) -> HistoryError {
    refused(format!("the zip cannot be read: {error}"))
}
