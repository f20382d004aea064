//! Which crate may use which. docs/architecture.md says why.

use anyhow::Result;
use serde_json::{Value, json};

const PORT: &str = "sandbox/port";
const MAY_USE: &[(&str, &[&str])] = &[
    ("events", &[]),
    ("history", &[]),
    (PORT, &[]),
    ("sandbox/guest", &[PORT]),
    ("sandbox/local", &[PORT, "sandbox/guest"]),
    ("sandbox/remote", &[PORT]),
    ("sandbox/e2b", &[PORT, "sandbox/remote"]),
    ("telemetry", &[]),
    ("store", &["events"]),
    ("workflows", &["events"]),
    ("verify", &["events", PORT]),
    ("agent", &["events", PORT]),
    ("calls", &["events", "agent", PORT, "sandbox/remote"]),
    ("commands", &["events", "store", "history", "agent", "workflows", "telemetry", PORT]),
    ("gateway", &["events", "store", "history", PORT]),
    ("api", &["commands", "gateway", "events", "store", "history", "agent", "workflows", "telemetry", PORT]),
    (
        "activities",
        &["commands", "calls", "events", "store", "history", "agent", "workflows", "verify", "telemetry", PORT],
    ),
    // It drives Siesta from outside, and so knows none of the server's own parts.
    ("testkit", &["events", "agent"]),
];
/// Libraries that only one part may know.
const OWNERS: &[(&str, &[&str])] = &[
    ("sqlx", &["store", "testkit"]),
    ("git2", &["history"]),
    ("temporalio", &["workflows", "activities", "commands", "cli", "testkit"]),
    // A workflow does no I/O.
    ("temporalio-client", &["activities", "commands", "cli", "testkit"]),
    // A command knows no HTTP status.
    ("axum", &["api", "gateway", "cli", "testkit"]),
];
/// Nothing shipped may use these.
const UNSHIPPED: [&str; 2] = ["bench", "testkit"];

fn violations(metadata: &Value) -> Vec<String> {
    let root = format!("{}/", metadata["workspace_root"].as_str().unwrap());
    let folder_of = |path: &Value| Some(path.as_str()?.strip_prefix(&root)?.replace("/Cargo.toml", ""));
    let mut violations = Vec::new();
    for package in metadata["packages"].as_array().unwrap() {
        let folder = folder_of(&package["manifest_path"]).unwrap();
        let rule = MAY_USE.iter().find(|(name, _)| *name == folder);
        if rule.is_none() && !["cli", "bench"].contains(&&*folder) {
            violations.push(format!("{folder} has no rule"));
        }
        let shipped = package["dependencies"].as_array().unwrap().iter().filter(|used| used["kind"] != "dev");
        for used in shipped.filter(|_| folder != "bench") {
            let name = used["name"].as_str().unwrap();
            let is_allowed = match folder_of(&used["path"]) {
                Some(used) => rule.map_or(!UNSHIPPED.contains(&&*used), |(_, allowed)| allowed.contains(&&*used)),
                None => OWNERS.iter().all(|(library, owners)| !name.starts_with(library) || owners.contains(&&*folder)),
            };
            violations.extend((!is_allowed).then(|| format!("{folder} uses {name}")));
        }
    }
    violations
}

#[test]
fn no_crate_uses_what_it_must_not_know() -> Result<()> {
    let mut cargo = std::process::Command::new(env!("CARGO"));
    let printed = cargo.args(["metadata", "--no-deps", "--offline", "--format-version=1"]).output()?;
    assert_eq!(violations(&serde_json::from_slice(&printed.stdout)?), [""; 0]);
    Ok(())
}

#[test]
fn a_stray_edge_or_crate_is_noticed() {
    let metadata = json!({"workspace_root": "/w", "packages": [
        {"manifest_path": "/w/agent/Cargo.toml", "dependencies": [{"name": "store", "path": "/w/store"}, {"name": "sqlx"}]},
        {"manifest_path": "/w/cli/Cargo.toml", "dependencies": [{"name": "bench", "path": "/w/bench"}]},
        {"manifest_path": "/w/workflows/Cargo.toml", "dependencies": [{"name": "temporalio-client"}]},
        {"manifest_path": "/w/new/Cargo.toml", "dependencies": []},
    ]});
    assert_eq!(
        violations(&metadata),
        [
            "agent uses store",
            "agent uses sqlx",
            "cli uses bench",
            "workflows uses temporalio-client",
            "new has no rule"
        ]
    );
}
