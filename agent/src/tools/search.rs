//! `list_files` and `search_files`, which find files by their folder and by their content.

use serde::Deserialize;
use siesta_sandbox::proto;

use super::{
    Access, Failure, Invocation, Outcome, Tool,
    parameters::{Kind, Parameter},
};

const MAX_LISTED: u32 = 500;
const MAX_MATCHES: u32 = 100;

const SCOPE: Parameter = Parameter::optional(
    "path",
    Kind::String,
    "A folder or file, relative to the project's root. Default: the whole project.",
);

pub(super) const LIST_FILES: Tool = Tool {
    name: "list_files",
    description: "List files at every depth, leaving out ignored ones.",
    parameters: &[SCOPE],
    access: Access::ReadOnly,
    handler: |invocation| Box::pin(list_files(invocation)),
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ListFiles {
    path: Option<String>,
}

async fn list_files(invocation: Invocation<'_>) -> Result<Outcome, Failure> {
    let ListFiles { path } = invocation.arguments()?;
    let listed = invocation.sandbox.list(&path.unwrap_or_default(), MAX_LISTED).await?;
    Ok(lines_outcome(listed, "No files.", "More files were left out. List a folder to see them."))
}

pub(super) const SEARCH_FILES: Tool = Tool {
    name: "search_files",
    description: "Find lines that match a regular expression, as path:line: text. Ignored files are left out.",
    parameters: &[
        Parameter::required("pattern", Kind::String, "A regular expression. Start it with (?i) to ignore case."),
        SCOPE,
    ],
    access: Access::ReadOnly,
    handler: |invocation| Box::pin(search_files(invocation)),
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SearchFiles {
    pattern: String,
    path: Option<String>,
}

async fn search_files(invocation: Invocation<'_>) -> Result<Outcome, Failure> {
    let SearchFiles { pattern, path } = invocation.arguments()?;
    let found = invocation.sandbox.search(&pattern, &path.unwrap_or_default(), MAX_MATCHES).await?;
    Ok(lines_outcome(found, "No matches.", "More matches were left out. Narrow the pattern or the path."))
}

fn lines_outcome(proto::Lines { mut lines, more }: proto::Lines, if_none: &str, if_more: &str) -> Outcome {
    if more {
        lines.push(format!("[{if_more}]"));
    }
    Outcome::done(if lines.is_empty() { if_none.to_owned() } else { lines.join("\n") })
}
