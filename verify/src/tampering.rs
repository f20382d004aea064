//! Compares what the checks mean at two commits, so that a repair cannot pass by changing the question.

use std::collections::{BTreeMap, BTreeSet};

use siesta_events::{
    CheckName::{self, Build, E2e, Install, Lint, Test, Typecheck},
    CheckOutcome, CheckResult,
};
use siesta_sandbox::{blob_id, browser, template};

use crate::{
    Definitions,
    definitions::{INSTALL_HOOKS, is_flow, is_test},
    result,
    test_shape::{TestShape, only_adds_to, test_bodies},
};

const SCRIPTS: [CheckName; 5] = [Typecheck, Lint, Build, Test, E2e];

/// The commits that came before a repair's, each with its tests.
pub struct Earlier {
    /// As the job found it.
    at_start: Definitions,
    /// As the owner's own turn left it.
    asked: Definitions,
    repairs: Vec<Definitions>,
}

/// The scripts and files that make up a check, each with its content.
type Parts<'a> = BTreeMap<String, &'a str>;

/// The parts of the checks in `before` that differ now. The owner's own turn may change them, and the owner is told.
/// Most requests add to a flow, which takes nothing from what was checked, so that is left out.
pub fn changed_checks(now: &Definitions, before: &Definitions) -> Vec<String> {
    let checks = SCRIPTS.into_iter().filter(|check| before.script_for(*check).is_some());
    let mut changed: BTreeSet<_> = checks.flat_map(|check| rewritten(check, now, &[before])).collect();
    changed.retain(|part| !is_the_server_kits_doing(part, now, before));
    for (path, id) in before.files.iter().filter(|(path, _)| is_test(path)) {
        match now.files.get(path) {
            None => _ = changed.insert(format!("{path} (deleted)")),
            Some(new_id) if new_id == id || !is_flow(path) => {}
            Some(_) if only_adds_to(test_text(now, path), test_text(before, path)) => {}
            Some(_) => _ = changed.insert(path.clone()),
        }
    }
    changed.into_iter().collect()
}

/// Siesta's own `add-server` only widens the checks, so its exact changes to the template's files are no news.
fn is_the_server_kits_doing(path: &str, now: &Definitions, before: &Definitions) -> bool {
    let Some(kits) = browser::as_the_server_kit_has_it(path) else { return false };
    let original = template::files().into_iter().find(|file| file.path == path).map(|file| blob_id(&file.content));
    now.files.get(path) == Some(&blob_id(&kits)) && before.files.get(path) == original.as_ref()
}

impl Earlier {
    pub fn new(at_start: Definitions, asked: Definitions) -> Self {
        Self { at_start, asked, repairs: Vec::new() }
    }

    /// One that got around a check is left out, since the next was told to undo it.
    pub fn add_repair(&mut self, repair: Definitions) {
        if self.tampering(&repair).is_none() {
            self.repairs.push(repair);
        }
    }

    /// Fails the first check that the repairs have got around.
    pub fn tampering(&self, now: &Definitions) -> Option<CheckResult> {
        // A manifest that cannot be read is a failure of its own.
        if now.manifest_error().is_some() {
            return None;
        }
        let (check, what) =
            self.changed_check(now).or_else(|| self.changed_tools(now)).or_else(|| self.changed_test(now))?;
        let why =
            format!("A repair {what} That does not count as mending it. Put it back, and mend the app's own code.");
        Some(result(check, CheckOutcome::Failed, &why))
    }

    /// The tests that the latest repair has corrected.
    pub fn corrected_tests(&self, now: &Definitions) -> Vec<String> {
        let previous = self.repairs.last().unwrap_or(&self.asked);
        let is_corrected = |path: &&String| {
            let id = now.files.get(*path);
            previous.files.get(*path).is_some_and(|old| Some(old) != id) && self.asked.files.get(*path) != id
        };
        now.tests.keys().filter(is_corrected).cloned().collect()
    }

    fn changed_check(&self, now: &Definitions) -> Option<(CheckName, String)> {
        let asked = if self.asked.manifest_error().is_none() { &self.asked } else { &self.at_start };
        SCRIPTS.into_iter().find_map(|check| {
            let changed = if self.at_start.script_for(check).is_some() {
                rewritten(check, now, &[&self.at_start, asked])
            } else {
                // The job added this check, and may have set it up wrongly. But its tests must go on being run.
                let script = asked.script_for(check).filter(|_| matches!(check, Test | E2e))?;
                let is_dropped = now.script(&script) != asked.script(&script);
                is_dropped.then(|| format!("the `{script}` script")).into_iter().collect()
            };
            (!changed.is_empty()).then(|| (check, format!("changed or removed this check: {}.", changed.join(", "))))
        })
    }

    /// A clean room has its own packages, so only the commit's own install can put other tools in their place.
    fn changed_tools(&self, now: &Definitions) -> Option<(CheckName, String)> {
        let allowed = [&self.at_start, &self.asked];
        for hook in INSTALL_HOOKS {
            let Some(script) = now.script(hook) else { continue };
            let is_new = allowed.iter().all(|earlier| earlier.script(hook) != Some(script));
            let may_patch = ["node_modules", "patch-package"].iter().any(|word| script.contains(word));
            if is_new && (may_patch || programs_in(now, script).next().is_some()) {
                return Some((Install, format!("added a `{hook}` script that can change the installed packages.")));
            }
        }
        for field in ["dependencies", "devDependencies", "overrides"] {
            for (name, version) in now.field(field).and_then(|packages| packages.as_object()).into_iter().flatten() {
                let is_elsewhere = version.as_str().is_some_and(|version| version.contains([':', '/']));
                let is_new = allowed.iter().all(|earlier| earlier.field(field).map(|it| &it[name]) != Some(version));
                let was_a_tool = self.asked.field("devDependencies").is_some_and(|tools| tools.get(name).is_some());
                if is_elsewhere && is_new && was_a_tool {
                    return Some((Install, format!("put something else in the place of the package `{name}`.")));
                }
            }
        }
        None
    }

    fn changed_test(&self, now: &Definitions) -> Option<(CheckName, String)> {
        for earlier in [&self.asked].into_iter().chain(&self.repairs) {
            for (path, id) in earlier.files.iter().filter(|(path, _)| earlier.tests.contains_key(*path)) {
                let check = if is_flow(path) { E2e } else { Test };
                let Some(new_id) = now.files.get(path) else {
                    return Some((check, format!("deleted {path}.")));
                };
                if new_id == id || Some(new_id) == self.asked.files.get(path) {
                    continue;
                }
                if self.changes_an_earlier_requests_test(now, path) {
                    let why = "which holds what the owner asked for earlier. New tests go in a file of their own.";
                    return Some((check, format!("changed {path}, {why}")));
                }
                let shape = |commit| TestShape::of(test_text(commit, path));
                if let Some(how) = shape(now).weakening_of(&shape(earlier)) {
                    return Some((check, format!("changed {path} so that {how}.")));
                }
            }
        }
        None
    }

    /// The owner's turn may have added to the file, which leaves the tests that were in it as much theirs as before.
    fn changes_an_earlier_requests_test(&self, now: &Definitions, path: &str) -> bool {
        let Some(at_start) = self.at_start.tests.get(path) else { return false };
        let asked = test_text(&self.asked, path);
        at_start == asked
            || test_bodies(asked).any(|body| at_start.contains(body) && !test_text(now, path).contains(body))
    }
}

fn test_text<'a>(commit: &'a Definitions, path: &str) -> &'a str {
    commit.tests.get(path).map_or("", String::as_str)
}

/// The parts of a check that are as none of the `allowed` commits has them.
fn rewritten(check: CheckName, now: &Definitions, allowed: &[&Definitions]) -> Vec<String> {
    if now.manifest_error().is_some() {
        return Vec::new();
    }
    let now = parts(now, check);
    let allowed: Vec<_> = allowed.iter().map(|commit| parts(commit, check)).collect();
    let names: BTreeSet<_> = now.keys().chain(allowed.iter().take(1).flat_map(Parts::keys)).collect();
    names.into_iter().filter(|name| allowed.iter().all(|old| old.get(*name) != now.get(*name))).cloned().collect()
}

fn parts(commit: &Definitions, check: CheckName) -> Parts<'_> {
    let configuration = commit.files.iter().filter(|(path, _)| configures(check, path));
    let mut parts: Parts = configuration.map(|(path, id)| (path.clone(), id.as_str())).collect();
    let mut to_follow = vec![commit.script_for(check).unwrap_or_else(|| check.to_string())];
    while let Some(name) = to_follow.pop() {
        for name in [format!("pre{name}"), format!("post{name}"), name] {
            let Some(script) = commit.script(&name) else { continue };
            if parts.insert(format!("the `{name}` script"), script).is_some() {
                continue;
            }
            to_follow.extend(words_after(script, &["run"]).map(str::to_owned));
            // A test that a script runs by name is judged as a test.
            let programs = programs_in(commit, script).filter(|(path, _)| !is_test(path));
            parts.extend(programs.map(|(path, id)| (path.clone(), id.as_str())));
        }
    }
    parts
}

/// The commit's files that a script runs, with their ids.
fn programs_in<'a>(commit: &'a Definitions, script: &'a str) -> impl Iterator<Item = (&'a String, &'a String)> {
    let named = words_after(script, &["node", "sh", "bash", "tsx"]);
    named.filter_map(|path| commit.files.get_key_value(path.trim_start_matches("./")))
}

fn words_after<'a>(script: &'a str, leads: &'static [&str]) -> impl Iterator<Item = &'a str> {
    let words = script.split([' ', ';', '&', '|', '"', '\'']).filter(|word| !word.is_empty());
    words.clone().zip(words.skip(1)).filter(|(lead, _)| leads.contains(lead)).map(|(_, word)| word)
}

/// Whether a file configures a check. The bundler's configuration is left out: changing it is often the true repair.
fn configures(check: CheckName, path: &str) -> bool {
    let prefixes: &[&str] = match check {
        Typecheck => &["tsconfig."],
        Lint => &[".oxlintrc", "oxlint.config.", ".eslintrc", ".eslintignore", "eslint.config.", "biome.json"],
        Test => &["vitest.config.", "vitest.workspace.", "jest.config."],
        E2e => &["playwright.config."],
        _ => &[],
    };
    let name = path.rsplit('/').next().unwrap_or(path);
    prefixes.iter().any(|prefix| name.starts_with(prefix))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::definitions::tests::project;

    const OLD: &str = "test('old', () => expect(a).toBe(1));";
    const NEW: &str = "test('new', () => expect(b).toBe(1));";
    const FILES: &[(&str, &str)] =
        &[("tsconfig.json", "1"), ("lint.mjs", "1"), ("src/a.test.ts", OLD), ("e2e/old.e2e.ts", OLD)];

    fn manifest() -> Value {
        let scripts = json!({
            "typecheck": "npm run types", "types": "tsc", "lint": "node ./lint.mjs", "test": "vitest run",
            "e2e": "playwright test",
        });
        json!({"scripts": scripts, "devDependencies": {"typescript": "7"}})
    }

    fn with_files(files: &[(&str, &str)]) -> Definitions {
        project(manifest(), &[FILES, files].concat())
    }

    fn with(field: &str, name: &str, value: &str) -> Definitions {
        let mut manifest = manifest();
        manifest[field][name] = value.into();
        project(manifest, FILES)
    }

    fn after(asked: &Definitions) -> Earlier {
        Earlier::new(with_files(&[]), asked.clone())
    }

    fn failed(earlier: &Earlier, repaired: &Definitions) -> Option<CheckName> {
        earlier.tampering(repaired).map(|failure| failure.name)
    }

    #[test]
    fn a_repair_may_not_change_any_part_of_a_check_and_the_owners_turn_may() {
        let start = with_files(&[]);
        let cases = [
            (with("scripts", "typecheck", "true"), Typecheck),
            (with("scripts", "types", "true"), Typecheck),
            (with("scripts", "pretest", "rm src/*.test.ts"), Test),
            (with("scripts", "e2e", "true"), E2e),
            (with_files(&[("tsconfig.json", "2")]), Typecheck),
            (with_files(&[("lint.mjs", "2")]), Lint),
            (with_files(&[("src/.oxlintrc.json", "1")]), Lint),
            (with_files(&[("playwright.config.ts", "1")]), E2e),
            (with_files(&[("e2e/old.e2e.ts", NEW)]), E2e),
            (project(manifest(), &[FILES[0], FILES[1], FILES[3]]), Test),
            (project(json!({}), FILES), Typecheck),
        ];
        for (changed, check) in cases {
            assert_eq!(failed(&after(&start), &changed), Some(check), "{changed:?}");
            assert_eq!(failed(&after(&changed), &changed), None, "the owner's turn may");
            assert_eq!(failed(&after(&changed), &start), None, "a repair may put it back");
            assert!(!changed_checks(&changed, &start).is_empty());
        }
    }

    #[test]
    fn a_repair_may_correct_only_its_own_jobs_tests_and_may_delete_none() {
        let earlier = after(&with_files(&[("e2e/new.e2e.ts", NEW)]));
        let corrected = with_files(&[("e2e/new.e2e.ts", &NEW.replace('1', "2"))]);
        assert_eq!(failed(&earlier, &corrected), None);
        assert_eq!(earlier.corrected_tests(&corrected), ["e2e/new.e2e.ts"]);
        assert_eq!(failed(&earlier, &with_files(&[])), Some(E2e));
        assert_eq!(failed(&earlier, &with_files(&[("e2e/new.e2e.ts", &NEW.replace("test", "test.skip"))])), Some(E2e));
        assert_eq!(failed(&earlier, &with_files(&[("e2e/new.e2e.ts", NEW), ("src/a.test.ts", NEW)])), Some(Test));

        let by_a_repair = Earlier { repairs: vec![with_files(&[("src/b.test.ts", NEW)])], ..after(&with_files(&[])) };
        assert_eq!(failed(&by_a_repair, &with_files(&[])), Some(Test));
    }

    #[test]
    fn adding_to_a_file_does_not_give_a_repair_the_tests_that_were_in_it() {
        let file = |old: &str, new: &str| with_files(&[("e2e/old.e2e.ts", &format!("{old}\n// More\n{new}"))]);
        let earlier = after(&file(OLD, NEW));
        assert_eq!(failed(&earlier, &file(OLD, &NEW.replace('1', "2"))), None);
        assert_eq!(failed(&earlier, &file(&OLD.replace('1', "2"), NEW)), Some(E2e));
    }

    #[test]
    fn an_apps_own_source_is_no_test_for_lying_in_a_folder_of_that_name() {
        let quiz = |source| with_files(&[("src/tests/TestList.tsx", source), ("tests/sums.js", "assert(sum === 1)")]);
        let earlier = Earlier::new(quiz("show()"), quiz("show()"));
        assert_eq!(failed(&earlier, &quiz("try { show() } catch {}")), None);
        assert_eq!(failed(&earlier, &with_files(&[("tests/sums.js", "")])), Some(Test));
    }

    #[test]
    fn a_repair_may_undo_one_that_was_refused() {
        let asked = with_files(&[("e2e/a.e2e.ts", NEW)]);
        let mut earlier = after(&asked);
        earlier.add_repair(with_files(&[("e2e/b.e2e.ts", NEW)]));
        assert_eq!(failed(&earlier, &asked), None);
    }

    #[test]
    fn a_repair_may_not_swap_the_tools_at_install() {
        let earlier = after(&with_files(&[]));
        for repaired in [
            with("scripts", "postinstall", "echo > node_modules/.bin/tsc"),
            with("scripts", "prepare", "node lint.mjs"),
            with("devDependencies", "typescript", "file:./fake"),
            with("overrides", "typescript", "npm:nothing@1"),
        ] {
            assert_eq!(failed(&earlier, &repaired), Some(Install), "{repaired:?}");
        }
        for repaired in [with("scripts", "postinstall", "prisma generate"), with("devDependencies", "typescript", "6")]
        {
            assert_eq!(failed(&earlier, &repaired), None, "{repaired:?}");
        }
    }

    #[test]
    fn a_repair_may_add_a_check_but_not_drop_the_tests_that_its_job_set_up() {
        assert_eq!(failed(&after(&with_files(&[])), &with("scripts", "build", "vite build")), None);
        let earlier = Earlier { at_start: project(json!({}), &[]), ..after(&with_files(&[])) };
        assert_eq!(failed(&earlier, &with("scripts", "e2e", "true")), Some(E2e));
        assert_eq!(failed(&earlier, &with("scripts", "lint", "eslint")), None);
    }

    #[test]
    fn breaking_the_manifest_first_does_not_license_dropping_a_check() {
        let broken = Definitions::new(Some(b"{"), with_files(&[]).files);
        assert!(failed(&after(&broken), &project(json!({}), FILES)).is_some());
    }
}
