//! `edit_file`, which replaces text in a file and leaves every other byte as it was.

use serde::Deserialize;
use siesta_events::prefix;
use siesta_sandbox::{MAX_FILE_BYTES, proto};

use super::{
    Access, Failure, Invocation, Outcome, Tool, Written,
    parameters::{FILE_PATH, Kind, Parameter},
    read::numbered,
    write::write_if_changed,
};

const LINES_SHOWN: usize = 8;

pub(super) const EDIT_FILE: Tool = Tool {
    name: "edit_file",
    description: "Replace exact text in a file.",
    parameters: &[
        FILE_PATH,
        Parameter::required(
            "old_string",
            Kind::String,
            "Text from the file, indentation included, long enough to occur only once.",
        ),
        Parameter::required("new_string", Kind::String, "What takes its place."),
        Parameter::optional("replace_all", Kind::Boolean, "Replace every occurrence. Default: false."),
    ],
    access: Access::WritesFile,
    handler: |invocation| Box::pin(edit_file(invocation)),
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct EditFile {
    path: String,
    old_string: String,
    new_string: String,
    replace_all: Option<bool>,
}

async fn edit_file(invocation: Invocation<'_>) -> Result<Outcome, Failure> {
    let EditFile { path, old_string, new_string, replace_all } = invocation.arguments()?;
    let proto::File { path, content, .. } = invocation.sandbox.read(&path, MAX_FILE_BYTES).await?;
    let (new, count) = replace(&content, &old_string, &new_string, replace_all.unwrap_or(false))?;
    let output = format!("Edited {path} in {count} {}.", if count == 1 { "place" } else { "places" });
    write_if_changed(invocation, Written { path, old: Some(content), new: new.into() }, output).await
}

/// Returns the new text and how many places changed. Line endings never decide a match.
fn replace(content: &[u8], old: &str, new: &str, all: bool) -> Result<(String, usize), String> {
    let text = str::from_utf8(content).ok().filter(|text| !text.contains('\0'));
    let text =
        text.ok_or("This file is not UTF-8 text. Convert it with run_command, or replace it with write_file.")?;
    let [plain, old, new] = [text, old, new].map(|text| text.replace("\r\n", "\n"));
    let Some(first_char) = old.chars().next() else {
        let start = excerpt(&plain, 0, LINES_SHOWN);
        return Err(format!(
            "old_string is empty. Quote the text to replace, or use write_file. The file begins:\n{start}"
        ));
    };
    let starts: Vec<usize> = plain.match_indices(&old).map(|(start, _)| start).collect();
    let Some(&first) = starts.first() else { return Err(not_found(&plain, &old)) };
    let overlaps_another = plain[first + first_char.len_utf8()..].contains(&old);
    if overlaps_another && !all {
        return Err(ambiguous(&plain, &starts));
    }

    // Where, in `plain`, each line feed that had a carriage return before it stands.
    let crlfs: Vec<usize> = text.match_indices("\r\n").enumerate().map(|(earlier, (at, _))| at - earlier).collect();
    let in_text = |at: usize| at + crlfs.partition_point(|crlf| *crlf < at);
    let mut edited = String::new();
    let mut copied = 0;
    for &start in &starts {
        let line_end = plain[start..].find('\n').map(|at| start + at).or_else(|| plain.rfind('\n'));
        let uses_crlf = line_end.is_some_and(|at| crlfs.binary_search(&at).is_ok());
        edited += &text[copied..in_text(start)];
        edited += &if uses_crlf { new.replace('\n', "\r\n") } else { new.clone() };
        copied = in_text(start + old.len());
    }
    Ok((edited + &text[copied..], starts.len()))
}

fn excerpt(text: &str, skip: usize, lines: usize) -> String {
    let lines = text.lines().enumerate().skip(skip).take(lines);
    lines.map(|(index, line)| numbered(index + 1, line)).collect::<Vec<_>>().join("\n")
}

fn ambiguous(text: &str, starts: &[usize]) -> String {
    let lines: Vec<_> =
        starts.iter().take(LINES_SHOWN).map(|start| excerpt(text, text[..*start].matches('\n').count(), 1)).collect();
    format!(
        "old_string occurs more than once, so the file is unchanged. Quote more of the text around the one you mean, \
         or set replace_all. It starts on:\n{}",
        lines.join("\n")
    )
}

fn not_found(text: &str, old: &str) -> String {
    let gist = |line| prefix(str::trim(line), 200);
    let (offset, longest) = old.lines().map(gist).enumerate().max_by_key(|(_, line)| line.len()).unwrap_or_default();
    let lines: Vec<_> = text.lines().take(5000).map(gist).collect();
    let nearest = similar::get_close_matches(longest, &lines, 1, 0.3);
    let at = nearest.first().and_then(|nearest| lines.iter().position(|line| line == nearest)).unwrap_or(0);
    format!(
        "old_string is not in the file, so the file is unchanged. Copy it exactly, without line numbers. The nearest \
         lines are:\n{}",
        excerpt(text, at.saturating_sub(offset + 1), (old.lines().count() + 2).min(40))
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edit(text: &str, old: &str, new: &str) -> Result<String, String> {
        replace(text.as_bytes(), old, new, false).map(|(edited, _)| edited)
    }

    #[test]
    fn line_endings_never_decide_a_match_and_are_kept() {
        assert_eq!(edit("a\r\nb\r\nc\r\n", "a\nb", "x\ny\nz").unwrap(), "x\r\ny\r\nz\r\nc\r\n");
        assert_eq!(edit("a\r\nb", "\nb", "\nc\nd").unwrap(), "a\r\nc\r\nd");
        assert_eq!(edit("a\nb\n", "a\r\nb", "x\r\ny").unwrap(), "x\ny\n");
        assert_eq!(edit("a\r\nb\nc\r\n", "b", "x\ny").unwrap(), "a\r\nx\ny\nc\r\n");
    }

    #[test]
    fn every_other_byte_is_unchanged() {
        assert_eq!(edit("\u{feff}\tone $1 \n\ttwo", "two", "$0é").unwrap(), "\u{feff}\tone $1 \n\t$0é");
    }

    #[test]
    fn replace_all_counts_its_places() {
        assert_eq!(replace(b"a\r\na\r\n", "a\n", "b\n", true).unwrap(), ("b\r\nb\r\n".into(), 2));
    }

    #[test]
    fn a_refusal_shows_the_matching_or_nearest_lines() {
        let text = "start\nlet total = 1;\nother\nmiddle\nlet total = 1;\nconst colour = red;\n";
        assert!(edit(text, "", "x").unwrap_err().contains("1\tstart"));
        let twice = edit(text, "total", "x").unwrap_err();
        assert!(twice.contains("2\tlet total") && twice.contains("5\tlet total"), "{twice}");
        assert!(edit(text, "const color = red;", "x").unwrap_err().contains("6\tconst colour"));
        assert!(edit("aaa", "aa", "b").unwrap_err().contains("more than once"));
    }

    #[test]
    fn a_file_that_is_not_utf8_is_refused() {
        assert!(replace(b"caf\xe9", "caf", "x", false).unwrap_err().contains("not UTF-8"));
    }
}
