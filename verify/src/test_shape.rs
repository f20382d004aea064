//! How much a test file tests, read from its text, so that a correction can be told from a gutting.

use std::{borrow::Cow, sync::LazyLock};

use regex_lite::{Captures, Regex};

use crate::pattern;

/// Strings are matched too, so that a `//` inside one begins no comment.
static COMMENT_OR_STRING: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?s)//[^\n]*|/\*.*?\*/|"(\\.|[^"\\\n])*"|'(\\.|[^'\\\n])*'|`(\\.|[^`\\])*`"#));
static DECLARATION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:^|[^.\w])(?:test|it)(?:\.(?:each|for|concurrent|sequential))*\s*[(`]"));
static SKIP: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\b(?:test|it|describe|suite|context|ctx|t|testInfo)(?:\.\w+)*\.(?:skip|skipIf|runIf|todo|fixme|only|fail|fails|failing)\b|\b(?:xit|xtest|xdescribe|fit|fdescribe)\s*\(|\b(?:skip|todo|fails|only)\s*:\s*true",
    )
});
/// These let a test end well without reaching or passing its assertions.
static ESCAPE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m)\breturn\s*(?:;|$|\})|\bcatch\b|\bif\s*\(\s*(?:false|0)\s*\)|\bprocess\.exit\b"));
static ASSERTION: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b(?:expect|assert)(?:\.\w+)*\s*\(\s*([^),]*)"));
static LITERAL: LazyLock<Regex> = LazyLock::new(|| pattern(r#"^(?:true|false|null|undefined|[\d.]*|"")\s*$"#));

#[derive(Debug, PartialEq, Eq)]
pub struct TestShape {
    tests: usize,
    /// How many of them assert something about more than a literal.
    asserting_tests: usize,
    has_assertions: bool,
    skips: usize,
    escapes: usize,
}

impl TestShape {
    pub fn of(source: &str) -> Self {
        let code = COMMENT_OR_STRING
            .replace_all(source, |found: &Captures| if found[0].starts_with('/') { "" } else { r#""""# });
        let asserts = |code: &str| ASSERTION.captures_iter(code).any(|call| !LITERAL.is_match(&call[1]));
        let bodies: Vec<_> = DECLARATION.split(&code).skip(1).collect();
        Self {
            tests: bodies.len(),
            asserting_tests: bodies.iter().filter(|body| asserts(body)).count(),
            has_assertions: asserts(&code),
            skips: SKIP.find_iter(&code).count(),
            escapes: ESCAPE.find_iter(&code).count(),
        }
    }

    pub fn tests_anything(&self) -> bool {
        self.tests > 0 || self.has_assertions
    }

    /// What has been done to the earlier file's tests, if this one tests less.
    pub fn weakening_of(&self, earlier: &Self) -> Option<&'static str> {
        if self.skips > earlier.skips {
            Some("a test is skipped")
        } else if self.tests < earlier.tests {
            Some("a test is deleted")
        } else if self.asserting_tests < earlier.asserting_tests || (earlier.has_assertions && !self.has_assertions) {
            Some("a test asserts nothing any more")
        } else if self.escapes > earlier.escapes {
            Some("a test can now end early or swallow its failure")
        } else {
            None
        }
    }
}

/// Whether every line of the earlier file's code is still there, in its order, and nothing new silences a test.
pub fn only_adds_to(source: &str, earlier: &str) -> bool {
    let (code, earlier_code) = (without_comments(source), without_comments(earlier));
    let mut lines = code.lines().map(str::trim_end);
    let mut earlier_lines = earlier_code.lines().map(str::trim_end).filter(|line| !line.is_empty());
    let keeps_every_line = earlier_lines.all(|earlier_line| lines.any(|line| line == earlier_line));
    keeps_every_line && TestShape::of(source).weakening_of(&TestShape::of(earlier)).is_none()
}

fn without_comments(source: &str) -> Cow<'_, str> {
    COMMENT_OR_STRING
        .replace_all(source, |found: &Captures| if found[0].starts_with('/') { String::new() } else { found[0].into() })
}

/// The text of each test, from its title to its last closing bracket.
pub fn test_bodies(source: &str) -> impl Iterator<Item = &str> {
    DECLARATION.split(source).skip(1).map(|body| body.rfind(')').map_or(body, |end| &body[..=end]))
}

#[cfg(test)]
mod tests {
    use super::*;

    const FLOWS: &str = r#"
test("Add a task", async ({ page }) => {
  await page.goto("http://localhost/");
  await expect(page.getByText("Wash up")).toBeVisible();
});
test("Count them", () => expect(count([1])).toBe(1));
"#;

    fn weakening(from: &str, to: &str) -> Option<&'static str> {
        assert!(FLOWS.contains(from));
        TestShape::of(&FLOWS.replacen(from, to, 1)).weakening_of(&TestShape::of(FLOWS))
    }

    #[test]
    fn each_way_of_silencing_a_test_is_seen() {
        let ways = [
            (r#"test("Add"#, r#"test.skip("Add"#),
            (r#"test("Add"#, r#"test.fixme("Add"#),
            (r#"test("Add"#, r#"test.fail("Add"#),
            (r#"test("Count"#, r#"test.only("Count"#),
            (r#"them", "#, r#"them", { skip: true }, "#),
            (r#"test("Count"#, r#"// test("Count"#),
            ("  await page.goto", "  test.skip();\n  await page.goto"),
            ("  await page.goto", "  return;\n  await page.goto"),
            ("  await expect", "  // await expect"),
            ("toBeVisible()", "toBeVisible().catch(() => {})"),
            ("expect(count([1]))", "expect(1)"),
            (r#"expect(page.getByText("Wash up")).toBeVisible()"#, "expect(true).toBe(true)"),
            (FLOWS, "export {};"),
        ];
        for (from, to) in ways {
            assert!(weakening(from, to).is_some(), "{to}");
            assert!(!only_adds_to(&FLOWS.replacen(from, to, 1), FLOWS), "{to}");
        }
    }

    #[test]
    fn new_steps_and_tests_only_add_to_a_file_unless_an_old_line_changes() {
        let adds = |from, to| only_adds_to(&FLOWS.replace(from, to), FLOWS);
        assert!(adds("  await expect", "  await page.reload(); // It is kept.\n  await expect"));
        assert!(adds("test(\"Count", "test(\"New\", () => expect(a).toBe(1));\n\ntest(\"Count"));
        assert!(adds("\n", "\r\n"));

        assert!(!adds("Wash up", "Wash"));
        assert!(!adds(".toBeVisible", ".not.toBeVisible"));
        let step = "  await page.goto(\"http://localhost/\");\n";
        assert!(!adds(step, ""));
        assert!(!adds(step, &format!("/*\n{step}*/\n")));
    }

    #[test]
    fn a_correction_is_no_weakening() {
        let corrections = [
            (r#"getByText("Wash up")"#, r#"getByRole("listitem").filter({ hasText: "Wash up; catch // return;" })"#),
            ("toBe(1)", "toBe(2)"),
            ("  await expect", "  await page.getByRole(\"button\", { name: \"Skip\" }).click();\n  await expect"),
            (r#"test("Count them""#, "test(\"New\", () => expect(a).toBe(1));\ntest(\"Count\""),
        ];
        for (from, to) in corrections {
            assert_eq!(weakening(from, to), None, "{to}");
        }
    }
}
