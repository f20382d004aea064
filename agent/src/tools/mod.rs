//! The six tools. Each acts only through the sandbox, and each failure tells the model what to do next.

mod command;
mod edit;
mod parameters;
mod placeholder;
mod read;
mod search;
mod write;

use futures_util::future::BoxFuture;
use serde::de::DeserializeOwned;
use siesta_events::{
    ToolSchema, clip,
    payload::{Image, ToolCall},
};
use siesta_sandbox::{Collected, Redactor, Sandbox, SandboxError, proto};
use tokio::sync::mpsc::UnboundedSender;

use parameters::Parameter;

/// Every tool, in the order in which models are told of them. The schemas, the dispatch and the policy follow from it.
static TOOLS: [Tool; 6] = [
    read::READ_FILE,
    write::WRITE_FILE,
    edit::EDIT_FILE,
    search::LIST_FILES,
    search::SEARCH_FILES,
    command::RUN_COMMAND,
];

/// The cap on any tool's result, whatever limits the tool has of its own.
const MAX_OUTPUT_BYTES: usize = 50_000;
/// The arguments that hold text for a file.
const NEW_TEXT: [&str; 2] = ["content", "new_string"];

/// One tool: what a model is told about it, what it may do, and the code that does it.
struct Tool {
    name: &'static str,
    description: &'static str,
    parameters: &'static [Parameter],
    access: Access,
    handler: for<'a> fn(Invocation<'a>) -> BoxFuture<'a, Result<Outcome, Failure>>,
}

/// What a tool may do in the sandbox. The policy rules on this, and not on a tool's name.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    ReadOnly,
    WritesFile,
    RunsCommand,
}

/// What a handler is given for one call.
struct Invocation<'a> {
    sandbox: &'a Sandbox,
    call: &'a ToolCall,
    /// Takes a command's output as it comes, for the people who are watching.
    live: UnboundedSender<proto::Output>,
}

impl Invocation<'_> {
    /// Parses the call's arguments. The error tells the model how to correct them.
    fn arguments<T: DeserializeOwned>(&self) -> Result<T, String> {
        let call = self.call;
        if !call.input.is_object() {
            let advice = "The arguments were not a complete JSON object, so nothing was run. Send the call again; \
                          if it was long, write it in smaller parts.";
            return Err(advice.into());
        }
        if NEW_TEXT.iter().any(|name| call.input[name] == crate::context::LEFT_OUT) {
            return Err("That text only marks where an old argument was left out. Send the real content.".into());
        }
        serde_path_to_error::deserialize(&call.input).map_err(|error| {
            format!(
                "The arguments do not fit {}: {error}. Nothing was run; correct them and call again.",
                call.tool_name
            )
        })
    }
}

/// What came of a tool call. The model is shown `output`.
#[derive(Debug, Clone, PartialEq)]
pub struct Outcome {
    pub ok: bool,
    pub output: String,
    pub written: Option<Written>,
    pub picture: Option<Picture>,
}

/// A picture that the model is shown with `output`. Its bytes must be stored before its result is logged.
#[derive(Debug, Clone, PartialEq)]
pub struct Picture {
    pub image: Image,
    pub bytes: Vec<u8>,
}

/// A file that a tool changed. `old` is `None` if the tool created it.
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
        Self { ok: true, output: clip(output.as_ref(), MAX_OUTPUT_BYTES).into(), written: None, picture: None }
    }
}

/// Why a call failed, sorted by who can act: the model hears the first kind, and the runtime deals with the second.
enum Failure {
    Model(String),
    Sandbox(SandboxError),
}

impl Failure {
    fn into_outcome(self) -> Result<Outcome, SandboxError> {
        match self {
            Self::Model(advice) => Ok(Outcome::failed(advice)),
            Self::Sandbox(error) => Err(error),
        }
    }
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
                "Refused: {why}. File tools take paths of files inside the project, and read_file also those in /tmp/browse; \
                 run_command does the rest."
            )),
            other => Self::Sandbox(other),
        }
    }
}

pub fn names() -> Vec<&'static str> {
    TOOLS.iter().map(|tool| tool.name).collect()
}

/// What models are told about the tools.
pub fn schemas() -> Vec<ToolSchema> {
    let schema = |tool: &Tool| ToolSchema {
        name: tool.name.into(),
        description: tool.description.into(),
        input_schema: parameters::input_schema(tool.parameters),
    };
    TOOLS.iter().map(schema).collect()
}

pub fn is_read_only(name: &str) -> bool {
    find(name).is_some_and(|tool| tool.access == Access::ReadOnly)
}

pub fn runs_a_command(name: &str) -> bool {
    find(name).is_some_and(|tool| tool.access == Access::RunsCommand)
}

fn find(name: &str) -> Option<&'static Tool> {
    TOOLS.iter().find(|tool| tool.name == name)
}

/// Runs one call. A command's output goes to `live` as it comes. An error means that the outcome is not known, and
/// `collect` can then ask for it.
pub async fn run(
    sandbox: &Sandbox,
    call: &ToolCall,
    live: UnboundedSender<proto::Output>,
) -> Result<Outcome, SandboxError> {
    let name = call.tool_name.as_str();
    let Some(tool) = find(name) else {
        return Ok(Outcome::failed(format!("There is no tool named `{name}`. The tools are: {}.", names().join(", "))));
    };
    let result = (tool.handler)(Invocation { sandbox, call, live }).await;
    result.or_else(Failure::into_outcome)
}

/// Learns from the sandbox what became of a call whose worker lost track of it. Never runs it again.
pub async fn collect(sandbox: &Sandbox, call: &ToolCall) -> Result<Outcome, SandboxError> {
    match sandbox.collect(&call.tool_call_id.0, command::MAX_COMMAND_TIMEOUT).await {
        Ok(Collected::NeverStarted) => {
            Ok(Outcome::failed("This call was interrupted and changed nothing. Make it again."))
        }
        Ok(Collected::Written) => Ok(Outcome::done("The file was written.")),
        Ok(Collected::Ran(finished)) => Ok(command::outcome_of(&finished)),
        Err(error) => Failure::from(error).into_outcome(),
    }
}

/// Refuses a call that would write a redacted value's stand-in, such as `[value of NAME]`, into a file.
pub fn refuse_stand_in(call: &ToolCall, redactor: &Redactor) -> Option<Outcome> {
    let stand_in = NEW_TEXT.iter().find_map(|name| redactor.stand_in_within(call.input[name].as_str()?))?;
    Some(Outcome::failed(format!(
        "Nothing was written: `{stand_in}` is only what you are shown in the place of an environment value. Have the \
         code read it from the environment, or edit around that text."
    )))
}
