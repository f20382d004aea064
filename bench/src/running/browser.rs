//! Runs the browser driver in `bench/browser`: a plan goes in as JSON, and findings come out.

use std::{
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::{io::AsyncWriteExt, process::Command};

use super::{HOME, Settings};
use crate::scoring::{report::Screenshot, score::Finding, task::Check};
use siesta_testkit::Stack;

pub struct Browser {
    pub chromium: PathBuf,
    /// The driver's other timeouts follow from this one.
    pub navigation_timeout: Duration,
    programs: PathBuf,
}

#[derive(Default, Deserialize)]
pub struct Visit {
    pub checks: Vec<Finding>,
    pub screenshots: Vec<Screenshot>,
}

impl Browser {
    /// Finds Chromium, and installs the driver's packages if they are missing.
    pub async fn prepare(stack: &Stack, settings: &Settings) -> Result<Self> {
        let chosen = settings.get("SIESTA_CHROMIUM").filter(|path| *path != "none").map(PathBuf::from);
        let chromium = chosen
            .or_else(siesta_sandbox_local::find_chromium)
            .context("Chromium was not found. Run `make chromium`.")?;
        let browser = Self { chromium, navigation_timeout: Duration::from_secs(60), programs: stack.programs().await? };
        if !Path::new(HOME).join("browser/node_modules/.package-lock.json").exists() {
            eprintln!("Installing the browser driver");
            let installed = browser.command("npm")?.args(["ci", "--no-audit", "--no-fund"]).output().await?;
            ensure!(installed.status.success(), "npm ci failed: {}", String::from_utf8_lossy(&installed.stderr));
        }
        Ok(browser)
    }

    fn command(&self, program: &str) -> Result<Command> {
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let path = std::env::join_paths([self.programs.clone()].into_iter().chain(std::env::split_paths(&inherited)))?;
        let mut command = Command::new(self.programs.join(program));
        command.env("PATH", path).current_dir(Path::new(HOME).join("browser")).kill_on_drop(true);
        Ok(command)
    }

    /// Runs the checks on an app and photographs its pages. An error means that the driver failed, never the app.
    pub async fn visit(&self, url: &str, checks: &[&Check], pages: &[String], folder: &Path) -> Result<Visit> {
        let plan = json!({
            "url": url,
            "chromium": self.chromium,
            "patienceMs": self.navigation_timeout.as_millis(),
            "folder": std::path::absolute(folder)?,
            "pages": pages,
            "checks": checks.iter().map(|check| describe(check)).collect::<Vec<_>>(),
        });
        let mut node = self.command("node")?;
        let mut driver =
            node.arg("src/main.ts").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        driver.stdin.take().context("no input")?.write_all(plan.to_string().as_bytes()).await?;
        let ended = driver.wait_with_output().await?;
        ensure!(ended.status.success(), "{} ({})", String::from_utf8_lossy(&ended.stderr).trim(), ended.status);
        let visit: Visit = serde_json::from_slice(&ended.stdout)?;
        ensure!(visit.checks.len() == checks.len(), "the driver left a check out");
        Ok(visit)
    }
}

/// A check as the driver reads it. Null fields are dropped, as the driver expects an unset one to be missing.
fn describe(check: &Check) -> Value {
    let mut steps: Vec<_> = check.steps.iter().map(|step| json!(step)).collect();
    for fields in steps.iter_mut().filter_map(Value::as_object_mut) {
        fields.retain(|_, value| !value.is_null());
    }
    json!({"viewport": check.viewport.unwrap_or_default(), "axe": check.axe, "steps": steps})
}
