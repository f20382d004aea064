//! `read_file`, which shows a file to the model: text as numbered lines, and a picture as itself.

use std::path::Path;

use serde::Deserialize;
use siesta_events::{payload::Image, prefix};
use siesta_sandbox::{MAX_FILE_BYTES, Scratch};

use super::{
    Access, Failure, Invocation, Outcome, Picture, Tool,
    parameters::{FILE_PATH, Kind, Parameter},
};

const DEFAULT_LINES: usize = 2000;
const MAX_BYTES: usize = 40_000;
const MAX_LINE_BYTES: usize = 2000;
/// A request may hold fifteen of these, and must stay under the 32 MB that Anthropic takes.
const MAX_PICTURE_BYTES: usize = 1_000_000;
/// The folders outside the project that hold things for the model to read.
const READABLE: [Scratch; 3] = [Scratch::Attachments, Scratch::Browse, Scratch::Logs];

pub(super) const READ_FILE: Tool = Tool {
    name: "read_file",
    description: "Read a text file, or look at a picture. Each line of text comes after its number and a tab, which are \
                  not part of the file.",
    parameters: &[
        FILE_PATH,
        Parameter::optional("offset", Kind::Integer, "The first line to read, counted from 1."),
        Parameter::optional("limit", Kind::Integer, "How many lines to read. Default: 2000."),
    ],
    access: Access::ReadOnly,
    handler: |invocation| Box::pin(read_file(invocation)),
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ReadFile {
    path: String,
    offset: Option<usize>,
    limit: Option<usize>,
}

async fn read_file(invocation: Invocation<'_>) -> Result<Outcome, Failure> {
    let ReadFile { path, offset, limit } = invocation.arguments()?;
    let file = match READABLE.into_iter().find(|folder| Path::new(&path).starts_with(folder.path())) {
        Some(folder) => invocation.sandbox.in_scratch(folder).read(&path, MAX_FILE_BYTES).await?,
        None => invocation.sandbox.read(&path, MAX_FILE_BYTES).await?,
    };
    let stem = Path::new(&file.path).file_stem().unwrap_or_default().to_string_lossy();
    let Some(image) = Image::of_picture(&file.content, prefix(&stem, 80)) else {
        return Ok(Outcome::done(show(&file.content, offset, limit)?));
    };
    let bytes = file.content;
    if bytes.len() > MAX_PICTURE_BYTES {
        return Err(format!("This picture has {} bytes, and only one of up to 1 MB can be shown.", bytes.len()).into());
    }
    let output = format!("[A picture: {}, {} bytes.]", image.media_type, bytes.len());
    Ok(Outcome { picture: Some(Picture { image, bytes }), ..Outcome::done(output) })
}

fn show(content: &[u8], offset: Option<usize>, limit: Option<usize>) -> Result<String, String> {
    let (text, ..) = encoding_rs::UTF_8.decode(content);
    if text.contains('\0') {
        return Err(format!("This is a binary file of {} bytes. Use run_command to inspect it.", content.len()));
    }
    let first = offset.unwrap_or(1).max(1);
    let total = text.lines().count();
    if total == 0 {
        return Ok("[The file is empty.]".into());
    }
    if first > total {
        return Err(format!("The file has only {total} lines. Use a smaller offset."));
    }
    let mut shown = String::new();
    for (number, line) in (first..).zip(text.lines().skip(first - 1)) {
        if number - first >= limit.filter(|limit| *limit > 0).unwrap_or(DEFAULT_LINES) || shown.len() > MAX_BYTES {
            shown += &format!("[The file has {total} lines. Read on with offset {number}.]");
            break;
        }
        shown += &format!("{}\n", numbered(number, line));
    }
    Ok(shown)
}

pub fn numbered(number: usize, line: &str) -> String {
    let kept = prefix(line, MAX_LINE_BYTES);
    match line.len() - kept.len() {
        0 => format!("{number}\t{line}"),
        dropped => format!("{number}\t{kept} [… {dropped} bytes dropped …]"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_by_line_and_says_how_to_go_on() {
        let shown = show(b"a\r\nb\r\nc\r\n", Some(2), Some(1)).unwrap();
        assert_eq!(shown, "2\tb\n[The file has 3 lines. Read on with offset 3.]");
        assert!(show(b"a\n", Some(5), None).unwrap_err().contains("only 1 lines"));
    }

    #[test]
    fn reads_utf16_and_refuses_binary() {
        assert_eq!(show(b"\xff\xfeh\0\xe9\0", None, None).unwrap(), "1\thé\n");
        assert!(show(b"a\0b\xff", None, None).unwrap_err().contains("binary"));
    }

    #[test]
    fn caps_a_huge_line_between_characters() {
        let shown = show(format!("x{}", "é".repeat(1_000_000)).as_bytes(), None, None).unwrap();
        assert!(shown.len() < 2100 && shown.contains("bytes dropped"));
    }
}
