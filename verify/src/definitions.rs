//! What each check means at one commit, so that a repair cannot pass by changing the question.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use siesta_events::{CheckName, CheckOutcome, CheckResult};

use crate::{SCRIPTS, npm_run, result};

pub const MANIFEST: &str = "package.json";
/// What `npm init` writes where there are no tests.
const NO_TESTS: &str = "no test specified";

#[derive(Debug, Clone, PartialEq)]
pub struct Definitions {
    scripts: Result<BTreeMap<String, String>, String>,
    /// Git's content id for each path.
    files: BTreeMap<String, String>,
}

#[derive(Deserialize)]
struct Manifest {
    #[serde(default)]
    scripts: BTreeMap<String, String>,
}

/// The scripts and files that make up a check, each with its content.
type Parts<'a> = BTreeMap<String, &'a str>;

impl Definitions {
    pub fn new(manifest: Option<&[u8]>, files: BTreeMap<String, String>) -> Self {
        let scripts = manifest.ok_or_else(|| format!("{MANIFEST} is missing.")).and_then(|bytes| {
            let manifest = serde_json::from_str::<Manifest>(&encoding_rs::UTF_8.decode_with_bom_removal(bytes).0);
            manifest.map(|manifest| manifest.scripts).map_err(|error| format!("{MANIFEST} is not valid: {error}."))
        });
        Self { scripts, files }
    }

    pub(crate) fn broken_manifest(&self) -> Option<CheckResult> {
        self.scripts.as_ref().err().map(|why| result(SCRIPTS[0], CheckOutcome::Failed, why))
    }

    /// The script that is this check, by the first of its usual names that the manifest has.
    pub(crate) fn script_for(&self, check: CheckName) -> Option<String> {
        let others: &[&str] = if check == CheckName::Typecheck { &["type-check", "check"] } else { &[] };
        let mut names = [check.to_string()].into_iter().chain(others.iter().map(ToString::to_string));
        names.find(|name| {
            self.script(name).is_some_and(|script| !script.trim().is_empty() && !script.contains(NO_TESTS))
        })
    }

    /// The command that builds the app for publishing. It builds for the top of an origin, as the preview is served,
    /// whatever `base` the project has for another host.
    pub fn site_build(&self) -> Option<String> {
        let name = self.script_for(CheckName::Build)?;
        let last_command = self.script(&name)?.rsplit(['&', ';', '|']).next()?.trim();
        let arguments = if last_command.starts_with("vite build") { " -- --base=/" } else { "" };
        Some(npm_run(&name) + arguments)
    }

    /// The parts of the checks in `before` that differ now. A user's turn may change them, and the user is told.
    pub fn changes_since(&self, before: &Self) -> Vec<String> {
        let changed: BTreeSet<_> = SCRIPTS.into_iter().flat_map(|check| self.changes(check, before, before)).collect();
        changed.into_iter().collect()
    }

    /// Fails the first check that a repair left neither as the job found it nor as the user's turn left it.
    pub fn tampering(&self, at_start: &Self, after_users_turn: &Self) -> Option<CheckResult> {
        SCRIPTS.into_iter().find_map(|check| {
            let changed = self.changes(check, at_start, after_users_turn);
            if changed.is_empty() {
                return None;
            }
            let why = format!(
                "A repair changed or removed this check, which does not count as mending it. Put back: {}. Then mend \
                 the app's own code.",
                changed.join(", ")
            );
            Some(result(check, CheckOutcome::Failed, &why))
        })
    }

    fn changes(&self, check: CheckName, at_start: &Self, also_allowed: &Self) -> Vec<String> {
        // A manifest that cannot be read is a failure of its own.
        if at_start.script_for(check).is_none() || self.scripts.is_err() {
            return Vec::new();
        }
        let (now, first) = (self.parts(check), at_start.parts(check));
        let second = if also_allowed.scripts.is_ok() { also_allowed.parts(check) } else { first.clone() };
        let names: BTreeSet<_> = now.keys().chain(first.keys()).collect();
        let rewritten =
            names.into_iter().filter(|name| ![&first, &second].iter().any(|old| old.get(*name) == now.get(*name)));
        let deleted_tests = at_start.files.keys().filter(|path| {
            check == CheckName::Test
                && is_test(path)
                && also_allowed.files.contains_key(*path)
                && !self.files.contains_key(*path)
        });
        rewritten.chain(deleted_tests).cloned().collect()
    }

    fn parts(&self, check: CheckName) -> Parts<'_> {
        let configuration = self.files.iter().filter(|(path, _)| configures(check, path));
        let mut parts: Parts = configuration.map(|(path, id)| (path.clone(), id.as_str())).collect();
        let mut to_follow = vec![self.script_for(check).unwrap_or_else(|| check.to_string())];
        while let Some(name) = to_follow.pop() {
            for name in [format!("pre{name}"), format!("post{name}"), name] {
                let Some(script) = self.script(&name) else { continue };
                if parts.insert(format!("the `{name}` script"), script).is_some() {
                    continue;
                }
                let words: Vec<_> =
                    script.split([' ', ';', '&', '|', '"', '\'']).filter(|word| !word.is_empty()).collect();
                to_follow.extend(words.windows(2).filter(|pair| pair[0] == "run").map(|pair| pair[1].to_owned()));
                let programs = words.windows(2).filter(|pair| ["node", "sh", "bash", "tsx"].contains(&pair[0]));
                let programs = programs.filter_map(|pair| self.files.get_key_value(pair[1].trim_start_matches("./")));
                parts.extend(programs.map(|(path, id)| (path.clone(), id.as_str())));
            }
        }
        parts
    }

    fn script(&self, name: &str) -> Option<&str> {
        self.scripts.as_ref().ok()?.get(name).map(String::as_str)
    }
}

/// Whether a file configures a check. The bundler's configuration is left out: changing it is often the true repair.
fn configures(check: CheckName, path: &str) -> bool {
    let prefixes: &[&str] = match check {
        CheckName::Typecheck => &["tsconfig."],
        CheckName::Lint => {
            &[".oxlintrc", "oxlint.config.", ".eslintrc", ".eslintignore", "eslint.config.", "biome.json"]
        }
        CheckName::Test => &["vitest.config.", "vitest.workspace.", "jest.config."],
        _ => &[],
    };
    let name = path.rsplit('/').next().unwrap_or(path);
    prefixes.iter().any(|prefix| name.starts_with(prefix))
}

fn is_test(path: &str) -> bool {
    path.contains(".test.") || path.contains(".spec.")
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    const FILES: &[(&str, &str)] = &[("tsconfig.json", "1"), ("src/a.test.ts", "1"), ("lint.mjs", "1")];

    fn scripts() -> Value {
        json!({"typecheck": "npm run types", "types": "tsc", "lint": "node ./lint.mjs", "test": "vitest run"})
    }

    fn project(scripts: Value, files: &[(&str, &str)]) -> Definitions {
        let files = files.iter().map(|(path, id)| (path.to_string(), id.to_string())).collect();
        Definitions::new(Some(json!({"scripts": scripts}).to_string().as_bytes()), files)
    }

    fn with_script(name: &str, script: &str) -> Definitions {
        let mut scripts = scripts();
        scripts[name] = script.into();
        project(scripts, FILES)
    }

    #[test]
    fn a_repair_may_not_change_any_part_of_a_check() {
        let start = project(scripts(), FILES);
        let with_file = |file| project(scripts(), &[FILES, &[file]].concat());
        let cases = [
            (with_script("typecheck", "true"), CheckName::Typecheck),
            (with_script("types", "true"), CheckName::Typecheck),
            (with_script("pretest", "rm src/*.test.ts"), CheckName::Test),
            (with_file(("tsconfig.json", "2")), CheckName::Typecheck),
            (with_file(("lint.mjs", "2")), CheckName::Lint),
            (with_file(("src/.oxlintrc.json", "1")), CheckName::Lint),
            (project(scripts(), &[FILES[0], FILES[2]]), CheckName::Test),
            (project(json!({}), FILES), CheckName::Typecheck),
        ];
        for (repaired, check) in cases {
            assert_eq!(repaired.tampering(&start, &start).map(|failure| failure.name), Some(check), "{repaired:?}");
            assert_eq!(repaired.tampering(&start, &repaired), None, "the user's turn may");
            assert_eq!(start.tampering(&start, &repaired), None, "a repair may put it back");
            assert!(!repaired.changes_since(&start).is_empty());
        }
    }

    #[test]
    fn editing_a_test_or_adding_a_check_is_no_tampering() {
        let start = project(scripts(), FILES);
        assert_eq!(project(scripts(), &[FILES, &[("src/a.test.ts", "2")]].concat()).tampering(&start, &start), None);
        assert_eq!(with_script("build", "vite build").tampering(&start, &start), None);
    }

    #[test]
    fn breaking_the_manifest_first_does_not_license_dropping_a_check() {
        let broken = Definitions::new(Some(b"{"), project(scripts(), FILES).files);
        assert!(project(json!({}), FILES).tampering(&project(scripts(), FILES), &broken).is_some());
    }

    #[test]
    fn a_manifest_is_read_as_editors_save_it() {
        let saved = Definitions::new(Some(b"\xEF\xBB\xBF{\r\n\"scripts\": {\"lint\": \"x\"}}\r\n"), BTreeMap::new());
        assert!(saved.script_for(CheckName::Lint).is_some() && saved.script_for(CheckName::Test).is_none());
        assert!(
            with_script("test", r#"echo "Error: no test specified" && exit 1"#).script_for(CheckName::Test).is_none()
        );
        assert!(Definitions::new(None, BTreeMap::new()).broken_manifest().is_some());
    }
}
