//! Stops a model from overwriting a file with a few lines and a comment that stands for the rest.

const COMMENT_OPENERS: &[&str] = &["//", "/*", "{/*", "<!--", "# ", "...", "…", "[...", "(..."];
const STAND_INS: &[&str] = &[
    "rest of",
    "unchanged",
    "existing code",
    "existing content",
    "keep existing",
    "previous code",
    "remaining code",
    "the same",
    "same as before",
    "as before",
    "omitted",
];

pub fn refuse_abridged(old: &str, new: &str) -> Result<(), String> {
    let much_shorter = new.lines().count() * 4 < old.lines().count() * 3;
    if !much_shorter {
        return Ok(());
    }
    match new.lines().map(str::trim).find(|line| stands_for_code(line) && !old.contains(line)) {
        Some(line) => Err(format!(
            "Refused: write_file replaces the whole file, so the code that `{line}` stands for would be lost. The \
             file is unchanged. Use edit_file to change part of it."
        )),
        None => Ok(()),
    }
}

fn stands_for_code(line: &str) -> bool {
    let line = line.to_lowercase();
    // A long comment is prose that happens to use one of the phrases.
    line.len() <= 80
        && COMMENT_OPENERS.iter().any(|opener| line.starts_with(opener))
        && STAND_INS.iter().any(|phrase| line.contains(phrase))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stand_in_comment_is_refused_in_any_comment_style() {
        let old = "code();\n".repeat(200);
        for comment in ["// rest unchanged", "{/* ... existing code ... */}", "<!-- Rest of the page -->", "# omitted"]
        {
            assert!(refuse_abridged(&old, &format!("a();\n  {comment}\n")).unwrap_err().contains("edit_file"));
        }
    }

    #[test]
    fn an_honest_rewrite_is_allowed() {
        let old = format!("// the rest of the week\n{}", "code();\n".repeat(200));
        assert!(refuse_abridged(&old, "short();\n").is_ok());
        assert!(refuse_abridged(&old, "// the rest of the week\nshort();\n").is_ok());
        assert!(refuse_abridged(&old, "const label = 'unchanged';\n").is_ok());
        assert!(refuse_abridged("", "// rest of the app lives in main\n").is_ok());
    }
}
