//! Holds the manual to the program: its settings and their defaults, its commands and their flags, and its links.
#![allow(clippy::unwrap_used)]

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use regex_lite::Regex;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

fn files_in(folder: &str, extension: &str) -> BTreeMap<PathBuf, String> {
    let paths = walkdir::WalkDir::new(root().join(folder)).into_iter().flatten().map(walkdir::DirEntry::into_path);
    let wanted = paths.filter(|path| path.extension().is_some_and(|found| found == extension));
    wanted.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

fn pages() -> BTreeMap<PathBuf, String> {
    let mut pages = files_in("docs", "md");
    pages.extend(files_in("README.md", "md"));
    pages
}

fn joined(files: BTreeMap<PathBuf, String>) -> String {
    files.into_values().collect::<Vec<_>>().join("\n")
}

/// The first group of each match.
fn found(pattern: &str, text: &str) -> BTreeSet<String> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|groups| groups[1].to_owned()).collect()
}

fn help(words: &[&str]) -> String {
    let output = Command::new(env!("CARGO_BIN_EXE_siesta")).args(words).arg("--help").output().unwrap();
    String::from_utf8(output.stdout).unwrap()
}

fn commands_in(help: &str) -> BTreeSet<String> {
    let list = help.split_once("Commands:\n").and_then(|(_, rest)| rest.split("\n\n").next()).unwrap_or_default();
    found(r"(?m)^  ([a-z][\w-]*)", list).into_iter().filter(|name| name != "help").collect()
}

#[test]
fn each_setting_is_in_a_table_and_the_manual_names_no_other() {
    let (source, manual) = (joined(files_in("cli/src", "rs")), joined(pages()));
    let read = found(r#""(SIESTA_[A-Z0-9_]+)""#, &source);
    let rows: Vec<_> = manual.lines().filter(|line| line.starts_with('|')).collect();
    let listed = found(r"(SIESTA_[A-Z0-9_]+)", &rows.join("\n"));
    assert!(read.len() > 50);
    assert_eq!(read.difference(&listed).collect::<Vec<_>>(), [""; 0], "these settings are in no table");

    let tools = [("bench/src", "rs"), ("web/e2e", "ts"), ("deploy", "yaml")]
        .map(|(folder, kind)| joined(files_in(folder, kind)));
    let known = found(r"(SIESTA_[A-Z0-9_]+)", &(source + &tools.concat()));
    let named = found(r"(SIESTA_[A-Z0-9_]+[A-Z0-9])\b", &manual);
    assert_eq!(named.difference(&known).collect::<Vec<_>>(), [""; 0], "nothing reads these");
}

#[test]
fn each_default_that_is_a_number_is_the_one_in_its_row() {
    let (source, manual) = (joined(files_in("cli/src/settings", "rs")), joined(pages()));
    let with_default = r#""(SIESTA_[A-Z_]+)"(?:.*unwrap_or\((?:Duration::from_secs\()?([\d_]+)|, (\d{3,})\)\?,)"#;
    let mut checked = 0;
    for groups in Regex::new(with_default).unwrap().captures_iter(&source) {
        let (name, default) = (&groups[1], groups.get(2).or(groups.get(3)).unwrap().as_str().replace('_', ""));
        let gives_it = |row: &str| {
            let cells: Vec<_> = row.split('|').collect();
            let place =
                cells.get(1).and_then(|names| names.split(", ").position(|it| it.contains(&format!("`{name}`"))));
            let listed = place.and_then(|place| cells.get(2)?.split(", ").nth(place));
            listed.is_some_and(|listed| listed.trim().replace([',', '$'], "") == default)
        };
        assert!(manual.lines().any(gives_it), "no row gives {name} its default of {default}");
        checked += 1;
    }
    assert!(checked >= 15, "only {checked} defaults were found in the source");
}

#[test]
fn the_table_of_commands_has_each_command_and_no_other() {
    let page = fs::read_to_string(root().join("docs/settings.md")).unwrap();
    let table = page.split("## ").find(|section| section.starts_with("Commands\n")).unwrap();
    let first_cells: Vec<_> = table.lines().filter_map(|row| row.strip_prefix('|')?.split('|').next()).collect();
    assert_eq!(found(r"`([\w-]+)", &first_cells.concat()), commands_in(&help(&[])));
}

#[test]
fn each_example_names_a_command_and_flags_that_exist() {
    let examples = found(r#"(?m)(?:^|[`(]|\./|&& |\| )siesta ((?:"[^"\n]*"|[^`#|&)>\n"])+)"#, &joined(pages()));
    assert!(examples.len() > 50);
    let mut helps = BTreeMap::new();
    let mut help_of = |words: &[&str]| helps.entry(words.join(" ")).or_insert_with(|| help(words)).clone();
    for example in &examples {
        let mut command = Vec::new();
        for word in example.split_whitespace().take_while(|word| word.starts_with(|c: char| c.is_ascii_lowercase())) {
            let offered = commands_in(&help_of(&command));
            assert!(offered.contains(word) || !command.is_empty(), "siesta {example}: there is no such command");
            if !offered.contains(word) {
                break;
            }
            command.push(word);
        }
        let flags = found(r"(--[a-z-]+)", &help_of(&command));
        let unknown: Vec<_> = found(r" (--[a-z-]+)", example).difference(&flags).cloned().collect();
        assert!(unknown.is_empty(), "siesta {example}: there is no {unknown:?}");
    }
}

#[test]
fn each_link_leads_to_a_file_and_a_heading() {
    let anchor = |heading: String| {
        heading.to_lowercase().replace(' ', "-").replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    let mut pages = pages();
    pages.extend(files_in("CHANGELOG.md", "md"));
    for (page, text) in pages {
        for link in found(r"\]\(([^):]+)\)", &text) {
            let (file, heading) = link.split_once('#').unwrap_or((&link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            assert!(target.exists(), "{}: {link} leads nowhere", page.display());
            if !heading.is_empty() {
                let headings = found(r"(?m)^#+ (.+)$", &fs::read_to_string(target).unwrap());
                assert!(
                    headings.into_iter().any(|it| anchor(it) == heading),
                    "{}: {link} has no heading",
                    page.display()
                );
            }
        }
    }
}
