//! Reading tasks, and keeping a run's folder.

use std::{fs, path::Path};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::Plan;
use crate::scoring::{
    page,
    report::{FORMAT_VERSION, Report},
    task::Task,
};
use siesta_testkit::model::{run, write};

const MAX_TASK_BYTES: u64 = 1 << 20;
const REPORT: &str = "report.json";
const PAGE: &str = "report.html";
const REWARDS: &str = "reward.json";

/// Reads every task in a folder, in the order of their names. Hidden folders and stray files are skipped.
pub fn read_tasks(folder: &Path) -> Result<Vec<Task>> {
    let mut tasks = Vec::new();
    for entry in fs::read_dir(folder).with_context(|| folder.display().to_string())? {
        let path = entry?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if path.is_dir() && !name.starts_with(['.', '_']) {
            let file = path.join("task.toml");
            tasks.push(read_task(&name, &file).with_context(|| file.display().to_string())?);
        }
    }
    tasks.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(tasks)
}

fn read_task(name: &str, file: &Path) -> Result<Task> {
    ensure!(fs::metadata(file)?.len() <= MAX_TASK_BYTES, "it is over the limit of 1 MiB");
    Task::parse(name, &fs::read_to_string(file)?)
}

pub fn choose_tasks(plan: &Plan) -> Result<Vec<Task>> {
    let mut tasks = read_tasks(&plan.tasks)?;
    let names: Vec<_> = tasks.iter().map(|task| task.name.clone()).collect();
    if let Some(unknown) = plan.task.iter().find(|name| !names.contains(name)) {
        bail!("there is no task `{unknown}`. There are: {}", names.join(", "));
    }
    if plan.task.is_empty() {
        tasks.retain(|task| plan.suite == "all" || task.suites.contains(&plan.suite));
    } else {
        tasks.retain(|task| plan.task.contains(&task.name));
    }
    ensure!(!tasks.is_empty(), "no task in {} is in the suite `{}`", plan.tasks.display(), plan.suite);
    Ok(tasks)
}

/// The tool calls of the reference solution for a prompt, counted from 0: its command if it has one, then its files.
pub fn reference(task_folder: &Path, prompt: usize) -> Result<Vec<(&'static str, Value)>> {
    let root = task_folder.join(format!("reference/{}", prompt + 1));
    let mut calls = Vec::new();
    let script = root.with_extension("sh");
    if script.is_file() {
        let command = fs::read_to_string(&script).with_context(|| script.display().to_string())?;
        calls.push(run(command.trim()));
    }
    for entry in walkdir::WalkDir::new(&root).sort_by_file_name() {
        let path = entry?.into_path();
        if path.is_file() && !path.ends_with(".DS_Store") {
            let content = fs::read_to_string(&path).with_context(|| path.display().to_string())?;
            calls.push(write(&path.strip_prefix(&root)?.display().to_string(), &content));
        }
    }
    Ok(calls)
}

/// Moves an earlier run's files to `earlier/`. It was paid for, so it is kept, but its rewards must not pass for the
/// new run's.
pub fn set_earlier_run_aside(out: &Path) -> Result<()> {
    fs::create_dir_all(out).with_context(|| out.display().to_string())?;
    let aside =
        (1..).map(|number| out.join(format!("earlier/{number}"))).find(|folder| !folder.exists()).unwrap_or_default();
    for name in [REWARDS, REPORT, PAGE, "attempts"].into_iter().filter(|name| out.join(name).exists()) {
        fs::create_dir_all(&aside)?;
        fs::rename(out.join(name), aside.join(name))?;
    }
    Ok(())
}

pub fn save(report: &Report, out: &Path) -> Result<()> {
    let replace = |name: &str, text: String| {
        let draft = out.join(format!(".{name}.new"));
        fs::write(&draft, text)
            .and_then(|()| fs::rename(&draft, out.join(name)))
            .with_context(|| draft.display().to_string())
    };
    replace(REPORT, serde_json::to_string_pretty(report)?)?;
    replace(PAGE, page::render(report, &|path| fs::read(out.join(path)).ok()))?;
    if let Some(rewards) = report.rewards() {
        replace(REWARDS, serde_json::to_string_pretty(&rewards)?)?;
    }
    Ok(())
}

/// Reads a report, given a run's folder or its `report.json`.
pub fn read_report(path: &Path) -> Result<Report> {
    let file = if path.is_dir() { path.join(REPORT) } else { path.into() };
    let read = || {
        let bytes = fs::read(&file)?;
        let json: Value = serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0)?;
        ensure!(json["formatVersion"] == FORMAT_VERSION, "it is not a report of format version {FORMAT_VERSION}");
        Ok(serde_path_to_error::deserialize(json)?)
    };
    read().with_context(|| file.display().to_string())
}
