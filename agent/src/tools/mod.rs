//! The six tools. Each acts only through the sandbox, and each failure tells the model what to do next.

mod edit;
mod placeholder;
mod read;
mod schemas;

use std::time::Duration;

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use siesta_events::{clip, payload::ToolCall};
use siesta_sandbox::{Collected, Finished, MAX_FILE_BYTES, Progress, Redactor, Sandbox, SandboxError, proto};
use tokio::sync::mpsc::UnboundedSender;

pub use schemas::{NAMES, schemas};

const LONGEST_COMMAND: Duration = Duration::from_secs(600);
const DEFAULT_COMMAND: Duration = Duration::from_secs(120);
/// Of a command's start, and again of its end.
const COMMAND_KEEP_BYTES: u32 = 10_000;
/// A last cap on any tool's result.
const MAX_OUTPUT_BYTES: usize = 50_000;
/// The arguments that hold text for a file.
const NEW_TEXT: [&str; 2] = ["content", "new_string"];
const MAX_LISTED: u32 = 500;
const MAX_MATCHES: u32 = 100;

#[derive(Debug, Clone, PartialEq)]
pub struct Outcome {
    pub ok: bool,
    pub output: String,
    pub written: Option<Written>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Written {
    pub path: String,
    pub old: Option<Vec<u8>>,
    pub new: Vec<u8>,
}

impl Outcome {
    pub fn failed(output: impl AsRef<str>) -> Self {
        Self { ok: false, ..Self::done(output) }
    }

    fn done(output: impl AsRef<str>) -> Self {
        Self { ok: true, output: clip(output.as_ref(), MAX_OUTPUT_BYTES).into(), written: None }
    }
}

/// Sorted by who can act: the model hears the first kind, and the runtime deals with the second.
enum Failure {
    Model(String),
    Sandbox(SandboxError),
}

impl From<String> for Failure {
    fn from(advice: String) -> Self {
        Self::Model(advice)
    }
}

impl From<SandboxError> for Failure {
    fn from(error: SandboxError) -> Self {
        match error {
            SandboxError::NotFound(path) => Self::Model(format!("{path} does not exist. list_files shows what does.")),
            SandboxError::Refused(why) => Self::Model(format!(
                "Refused: {why}. File tools take paths of files inside the project; run_command does the rest."
            )),
            other => Self::Sandbox(other),
        }
    }
}

macro_rules! inputs {
    ($($item:item)*) => {$(
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        $item
    )*};
}

inputs! {
    struct ReadFile { path: String, offset: Option<usize>, limit: Option<usize> }
    struct WriteFile { path: String, content: String }
    struct EditFile { path: String, old_string: String, new_string: String, replace_all: Option<bool> }
    struct ListFiles { path: Option<String> }
    struct SearchFiles { pattern: String, path: Option<String> }
    struct RunCommand {
        command: String,
        timeout_seconds: Option<u64>,
        /// For the policy, which has ruled on them by now.
        #[serde(rename = "hosts")]
        _hosts: Option<Vec<String>>,
    }
}

pub fn is_read_only(tool: &str) -> bool {
    matches!(tool, "read_file" | "list_files" | "search_files")
}

/// A command's output goes to `live` as it comes. An error means that the outcome is not known: see `collect`.
pub async fn run(
    sandbox: &Sandbox,
    call: &ToolCall,
    live: UnboundedSender<proto::Output>,
) -> Result<Outcome, SandboxError> {
    settle(dispatch(sandbox, call, live).await)
}

/// Learns from the sandbox what became of a call whose worker lost track of it. Never runs it again.
pub async fn collect(sandbox: &Sandbox, call: &ToolCall) -> Result<Outcome, SandboxError> {
    let collected = sandbox.collect(&call.tool_call_id.0, LONGEST_COMMAND).await;
    settle(collected.map_err(Failure::from).map(|collected| match collected {
        Collected::NeverStarted => Outcome::failed("This call was interrupted and changed nothing. Make it again."),
        Collected::Written => Outcome::done("The file was written."),
        Collected::Ran(finished) => command_outcome(&finished),
    }))
}

/// For a call that would write `[value of NAME]` into a file.
pub fn refuse_stand_in(call: &ToolCall, redactor: &Redactor) -> Option<Outcome> {
    let stand_in = NEW_TEXT.iter().find_map(|name| redactor.stand_in_within(call.input[name].as_str()?))?;
    Some(Outcome::failed(format!(
        "Nothing was written: `{stand_in}` is only what you are shown in the place of an environment value. Have the \
         code read it from the environment, or edit around that text."
    )))
}

fn settle(result: Result<Outcome, Failure>) -> Result<Outcome, SandboxError> {
    match result {
        Ok(outcome) => Ok(outcome),
        Err(Failure::Model(advice)) => Ok(Outcome::failed(advice)),
        Err(Failure::Sandbox(error)) => Err(error),
    }
}

async fn dispatch(
    sandbox: &Sandbox,
    call: &ToolCall,
    live: UnboundedSender<proto::Output>,
) -> Result<Outcome, Failure> {
    let id = call.tool_call_id.0.as_str();
    match call.tool_name.as_str() {
        "read_file" => {
            let ReadFile { path, offset, limit } = parse(call)?;
            let file = sandbox.read(&path, MAX_FILE_BYTES).await?;
            Ok(Outcome::done(read::show(&file.content, offset, limit)?))
        }
        "write_file" => {
            let WriteFile { path, content } = parse(call)?;
            let (path, old) = match sandbox.read(&path, MAX_FILE_BYTES).await {
                Ok(file) => (file.path, Some(file.content)),
                Err(SandboxError::NotFound(path)) => (path, None),
                Err(error) => return Err(error.into()),
            };
            placeholder::refuse_abridged(&String::from_utf8_lossy(old.as_deref().unwrap_or_default()), &content)?;
            let output = format!("{} {path}.", if old.is_some() { "Replaced" } else { "Created" });
            write(sandbox, id, Written { path, old, new: content.into() }, output).await
        }
        "edit_file" => {
            let EditFile { path, old_string, new_string, replace_all } = parse(call)?;
            let proto::File { path, content, .. } = sandbox.read(&path, MAX_FILE_BYTES).await?;
            let (new, count) = edit::replace(&content, &old_string, &new_string, replace_all.unwrap_or(false))?;
            let output = format!("Edited {path} in {count} {}.", if count == 1 { "place" } else { "places" });
            write(sandbox, id, Written { path, old: Some(content), new: new.into() }, output).await
        }
        "list_files" => {
            let ListFiles { path } = parse(call)?;
            let listed = sandbox.list(&path.unwrap_or_default(), MAX_LISTED).await?;
            Ok(lines_outcome(listed, "No files.", "More files were left out. List a folder to see them."))
        }
        "search_files" => {
            let SearchFiles { pattern, path } = parse(call)?;
            let found = sandbox.search(&pattern, &path.unwrap_or_default(), MAX_MATCHES).await?;
            Ok(lines_outcome(found, "No matches.", "More matches were left out. Narrow the pattern or the path."))
        }
        "run_command" => run_command(sandbox, id, parse(call)?, live).await,
        unknown => Err(format!("There is no tool named `{unknown}`. The tools are: {}.", NAMES.join(", ")).into()),
    }
}

fn parse<T: DeserializeOwned>(call: &ToolCall) -> Result<T, String> {
    if !matches!(call.input, Value::Object(_)) {
        return Err("The arguments were not a complete JSON object, so nothing was run. Send the call again; if it \
                    was long, write it in smaller parts."
            .into());
    }
    if NEW_TEXT.iter().any(|name| call.input[name] == crate::context::LEFT_OUT) {
        return Err("That text only marks where an old argument was left out. Send the real content.".into());
    }
    serde_path_to_error::deserialize(&call.input).map_err(|error| {
        format!("The arguments do not fit {}: {error}. Nothing was run; correct them and call again.", call.tool_name)
    })
}

async fn write(sandbox: &Sandbox, id: &str, written: Written, output: String) -> Result<Outcome, Failure> {
    if written.old.as_ref() == Some(&written.new) {
        return Ok(Outcome::done(format!("{} already had this content, so nothing changed.", written.path)));
    }
    if written.new.len() as u64 > MAX_FILE_BYTES {
        return Err(format!("A file may hold at most {} MB. Nothing was written.", MAX_FILE_BYTES >> 20).into());
    }
    sandbox.write(id, &written.path, written.new.clone()).await?;
    Ok(Outcome { written: Some(written), ..Outcome::done(output) })
}

fn lines_outcome(proto::Lines { mut lines, more }: proto::Lines, if_none: &str, if_more: &str) -> Outcome {
    lines.extend(more.then(|| format!("[{if_more}]")));
    Outcome::done(if lines.is_empty() { if_none.to_owned() } else { lines.join("\n") })
}

async fn run_command(
    sandbox: &Sandbox,
    id: &str,
    RunCommand { command, timeout_seconds, .. }: RunCommand,
    live: UnboundedSender<proto::Output>,
) -> Result<Outcome, Failure> {
    let timeout = timeout_seconds.filter(|seconds| *seconds > 0).map_or(DEFAULT_COMMAND, Duration::from_secs);
    let timeout_ms = timeout.min(LONGEST_COMMAND).as_millis() as u64;
    let run = proto::Run { id: id.into(), command, timeout_ms, keep_bytes: COMMAND_KEEP_BYTES, ..Default::default() };
    let mut command = sandbox.run(run).await?;
    loop {
        match command.next().await? {
            // The result holds all the output too, so it is no loss if nobody is listening.
            Progress::Output(output) => drop(live.send(output)),
            Progress::Finished(finished) => return Ok(command_outcome(&finished)),
        }
    }
}

fn command_outcome(finished: &Finished) -> Outcome {
    let advice = match finished.exit.ending() {
        proto::exit::Ending::TimedOut => " Avoid watch modes and servers, or raise timeout_seconds.",
        _ => "",
    };
    let output = format!("{}\n{}{advice}", finished.plain_output().trim_end(), finished.ending());
    Outcome { ok: finished.succeeded(), ..Outcome::done(output.trim_start_matches('\n')) }
}
