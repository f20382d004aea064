//! `write_file`, which creates a file or replaces all of it.

use serde::Deserialize;
use siesta_sandbox::{MAX_FILE_BYTES, SandboxError};

use super::{
    Access, Failure, Invocation, Outcome, Tool, Written,
    parameters::{FILE_PATH, Kind, Parameter},
    placeholder,
};

pub(super) const WRITE_FILE: Tool = Tool {
    name: "write_file",
    description: "Create a file, with its folders, or replace all of one. To change part of a file, use edit_file.",
    parameters: &[
        FILE_PATH,
        Parameter::required("content", Kind::String, "The file's whole content, with nothing left out."),
    ],
    access: Access::WritesFile,
    handler: |invocation| Box::pin(write_file(invocation)),
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WriteFile {
    path: String,
    content: String,
}

async fn write_file(invocation: Invocation<'_>) -> Result<Outcome, Failure> {
    let WriteFile { path, content } = invocation.arguments()?;
    let (path, old) = match invocation.sandbox.read(&path, MAX_FILE_BYTES).await {
        Ok(file) => (file.path, Some(file.content)),
        Err(SandboxError::NotFound(path)) => (path, None),
        Err(error) => return Err(error.into()),
    };
    placeholder::refuse_abridged(&String::from_utf8_lossy(old.as_deref().unwrap_or_default()), &content)?;
    let output = format!("{} {path}.", if old.is_some() { "Replaced" } else { "Created" });
    write_if_changed(invocation, Written { path, old, new: content.into() }, output).await
}

/// Writes a file and tells the model `output`, unless the new content is the same as the old or is too large.
pub(super) async fn write_if_changed(
    invocation: Invocation<'_>,
    written: Written,
    output: String,
) -> Result<Outcome, Failure> {
    if written.old.as_ref() == Some(&written.new) {
        return Ok(Outcome::done(format!("{} already had this content, so nothing changed.", written.path)));
    }
    if written.new.len() as u64 > MAX_FILE_BYTES {
        return Err(format!("A file may hold at most {} MB. Nothing was written.", MAX_FILE_BYTES >> 20).into());
    }
    invocation.sandbox.write(&invocation.call.tool_call_id.0, &written.path, written.new.clone()).await?;
    Ok(Outcome { written: Some(written), ..Outcome::done(output) })
}
