//! The separate problems in a check's output, worded so that each reads the same after an unrelated edit.
//!
//! No tool's format is known here. Linters, compilers and test runners all mark a problem's line or name its file, and
//! some put the file on a line of its own above.

use std::sync::LazyLock;

use regex_lite::Regex;

use crate::{Definitions, pattern};

static PROBLEM: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)^(not ok|x |[✖✗✘×●]|\d+\) |\[warn\])|(\b|[a-z])error\b|\bfail(s|ed|ure)?\b"));
/// Warnings, tests that passed, stack frames, quoted source, and the package manager's own remarks.
static BESIDE_THE_POINT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)^(ok |pass\b|at |stdout|stderr|[✓✔√↓❯▶⚠ℹ#!|│]|# subtest|>? ?\d+ ?[|│]|\d+ {2,}|npm (error|err!|warn)|elifecycle|err_pnpm)|^\d+:\d+\s+warning\b|:\d+:\d+:? (- )?warning\b",
    )
});
static TOTAL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)(^|[\s(])\d+ (problems?|errors?|warnings?|failed|failing|passed|files?)\b|\b(failed (tests|suites)) \d+|^errors +files$",
    )
});
/// Some linters say where a problem is on the line after it.
static PLACE_BELOW: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(╭─|,-)\["));
static POSITION: LazyLock<Regex> = LazyLock::new(|| pattern(r"(:\d+)+$"));
static NUMBER: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:\b|^)\d+(\.\d+)?( ?m?s\b)?"));

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Finding {
    /// The project's file that it is about, if it names one.
    pub path: Option<String>,
    pub line: String,
}

impl Finding {
    pub fn plain(line: impl Into<String>) -> Self {
        Self { path: None, line: line.into() }
    }

    /// Without the numbers, which an edit above it or another run would change.
    pub fn identity(&self) -> String {
        let words = NUMBER.replace_all(&self.line, "").split_whitespace().collect::<Vec<_>>().join(" ");
        format!("{} {words}", self.path.as_deref().unwrap_or_default())
    }

    pub fn describe(&self) -> String {
        match &self.path {
            Some(path) if !self.line.contains(path.rsplit('/').next().unwrap_or(path)) => {
                format!("{path}: {}", self.line)
            }
            _ => self.line.clone(),
        }
    }
}

/// An output in which nothing stands out is taken line by line.
pub fn in_output(output: &str, commit: &Definitions) -> Vec<Finding> {
    let lines = output.lines().map(str::trim).filter(|line| !line.is_empty() && !TOTAL.is_match(line));
    let mut found: Vec<Finding> = Vec::new();
    let mut headings = Vec::new();
    let mut follows_a_problem = false;
    for line in lines.clone() {
        let path = file_named_in(line, commit);
        let is_a_problem = !BESIDE_THE_POINT.is_match(line) && (path.is_some() || PROBLEM.is_match(line));
        if PLACE_BELOW.is_match(line) {
            if let Some(last) = found.last_mut().filter(|_| follows_a_problem) {
                last.path = path;
            }
        } else if path.is_some() && !line.contains(' ') {
            headings.push(Finding { path, line: String::new() });
        } else if is_a_problem {
            let path = path.or_else(|| headings.last()?.path.clone());
            found.push(Finding { path, line: line.into() });
        }
        follows_a_problem = is_a_problem;
    }
    if !found.is_empty() {
        return found;
    }
    let mut heading = None;
    let under_its_file = |line: &str| {
        heading = file_named_in(line, commit).or(heading.take());
        Finding { path: heading.clone(), line: line.into() }
    };
    lines.map(under_its_file).collect()
}

fn file_named_in(line: &str, commit: &Definitions) -> Option<String> {
    let words = line.split(|c: char| c.is_whitespace() || "()[]'\"`,".contains(c));
    words.chain([line]).filter(|word| word.contains('.')).find_map(|word| {
        let word = POSITION.replace(word.trim_end_matches(':'), "");
        let path = word.trim_start_matches("file://").trim_start_matches("/workspace/").trim_start_matches("./");
        commit.files.contains_key(path).then(|| path.to_owned())
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::definitions::tests::project;

    /// Each is a tool's output at first, after an edit that adds no problem, and after one that does.
    const RUNS: &[[&str; 3]] = &[
        [
            "/workspace/src/a.ts\n  3:9  error  Unexpected any  no-explicit-any\n\n✖ 1 problem (1 error, 0 warnings)",
            "/workspace/src/a.ts\n  13:10  error  Unexpected any  no-explicit-any\n/workspace/src/b.ts\n  1:1  warning  \
             Unused error  no-unused\n✖ 2 problems (1 error, 1 warning)",
            "/workspace/src/b.ts\n  3:9  error  Unexpected any  no-explicit-any\n\n✖ 1 problem (1 error, 0 warnings)",
        ],
        [
            "src/a.ts(3,7): error TS2322: Type 'string' is not assignable to type 'number'.",
            "src/a.ts(41,7): error TS2322: Type 'string' is not assignable to type 'number'.",
            "src/a.ts(3,7): error TS2304: Cannot find name 'total'.",
        ],
        [
            "  × eslint(no-debugger): `debugger` is not allowed\n   ╭─[src/a.ts:2:1]\n 2 │ debugger; // error\nFound 1 error.",
            "  × eslint(no-debugger): `debugger` is not allowed\n   ╭─[src/a.ts:9:1]\n 8 │ throw new Error()\n  ⚠ eslint(x): y\n ╭─[src/b.ts:1:1]",
            "  × eslint(no-debugger): `debugger` is not allowed\n   ╭─[src/b.ts:2:1]\n 2 │ debugger;\nFound 1 error.",
        ],
        [
            " ❯ src/a.ts (2 tests | 1 failed) 9ms\n   × adds 5ms\n FAIL  src/a.ts > adds\nAssertionError: expected 3 to be 4\n ❯ src/a.ts:4:9",
            " ✓ src/b.ts (1 test) 2ms\n   ✓ shows an error\n   × adds 1.2s\n FAIL  src/a.ts > adds\nAssertionError: expected 3 to be 4",
            "   × adds 5ms\n   × subtracts 1ms\n FAIL  src/a.ts > adds\n FAIL  src/a.ts > subtracts",
        ],
        [
            "[warn] src/a.ts\n[warn] Style issues",
            "[warn] src/a.ts\n[warn] Style issues",
            "[warn] src/a.ts\n[warn] src/b.ts",
        ],
        ["too many words: 12", "too many words: 14", "too many words: 12\na forbidden word"],
    ];

    #[test]
    fn a_problem_stays_the_same_as_its_file_changes_and_a_new_one_stands_out() {
        let commit = project(json!({}), &[("src/a.ts", ""), ("src/b.ts", "")]);
        let found = |output| in_output(output, &commit).iter().map(Finding::identity).collect::<Vec<_>>();
        for [first, edited, worse] in RUNS {
            let old = found(first);
            assert!(!old.is_empty(), "{first}");
            assert_eq!(found(edited), old, "{edited}");
            assert!(found(worse).iter().any(|finding| !old.contains(finding)), "{worse}");
        }
    }
}
