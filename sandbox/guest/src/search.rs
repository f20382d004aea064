//! Listing and searching the workspace, capped where the results are made.

use std::path::{Path, PathBuf};

use grep_regex::RegexMatcher;
use grep_searcher::{BinaryDetection, SearcherBuilder, sinks::Lossy};
use siesta_sandbox::proto::{Failure, Lines, List, Search};

use crate::{files::Workspace, inventory::walk, refused};

const LINE_EDGE_BYTES: usize = 150;
const LONGEST_LINE_BYTES: usize = 64 << 20;

pub fn list(workspace: &Workspace, list: &List) -> Result<Lines, Failure> {
    let mut paths = files_under(workspace, &list.path)?.map(|path| path.display().to_string());
    let lines = paths.by_ref().take(list.max_lines as usize).collect();
    Ok(Lines { lines, more: paths.next().is_some() })
}

pub fn search(workspace: &Workspace, search: &Search) -> Result<Lines, Failure> {
    let matcher = RegexMatcher::new_line_matcher(&search.pattern)
        .map_err(|error| refused(format!("the pattern is not a valid regular expression: {error}")))?;
    let mut searcher =
        SearcherBuilder::new().binary_detection(BinaryDetection::quit(0)).heap_limit(Some(LONGEST_LINE_BYTES)).build();
    let mut found = Lines::default();
    let asked_for = |path: &Path| path == Path::new(&search.path);
    for path in
        files_under(workspace, &search.path)?.filter(|path| !path.ends_with("package-lock.json") || asked_for(path))
    {
        // Opening a named pipe would wait for ever.
        let is_file = workspace.dir.metadata(&path).is_ok_and(|metadata| metadata.is_file());
        if !is_file {
            continue;
        }
        let Ok(file) = workspace.dir.open(&path) else { continue };
        let sink = Lossy(|number, line: &str| {
            found.more = found.lines.len() >= search.max_lines as usize;
            if !found.more {
                found.lines.push(format!("{}:{number}: {}", path.display(), shorten(line.trim_end())));
            }
            Ok(!found.more)
        });
        // One unreadable file does not spoil the search.
        let _ = searcher.search_reader(&matcher, file, sink);
        if found.more {
            break;
        }
    }
    Ok(found)
}

fn files_under(workspace: &Workspace, path: &str) -> Result<impl Iterator<Item = PathBuf> + use<>, Failure> {
    let start = workspace.resolve(path)?;
    Ok(walk(workspace, start.strip_prefix(".").unwrap_or(&start)))
}

fn shorten(line: &str) -> String {
    if line.len() <= 2 * LINE_EDGE_BYTES {
        return line.into();
    }
    let (head_end, tail_start) =
        (line.floor_char_boundary(LINE_EDGE_BYTES), line.ceil_char_boundary(line.len() - LINE_EDGE_BYTES));
    format!("{} [… {} bytes dropped …] {}", &line[..head_end], tail_start - head_end, &line[tail_start..])
}
