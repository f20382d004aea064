//! Runs the browser driver in `bench/browser`: a plan goes in, and findings come out. Each message is a line of JSON.

use std::{
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Lines},
    process::{Child, ChildStderr, ChildStdin, ChildStdout, Command},
};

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

/// A driver at work on one app. An error from it means that the driver failed, never the app.
pub struct Driver {
    process: Child,
    input: ChildStdin,
    output: Lines<BufReader<ChildStdout>>,
    errors: ChildStderr,
    checks: usize,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    /// A check has come to a `restart` step. The driver waits for `Driver::restarted`.
    Restart,
    Done(Visit),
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

    pub async fn photograph(&self, url: &str, pages: &[String], folder: &Path) -> Result<Vec<Screenshot>> {
        let mut driver = self.start(url, &[], pages, folder).await?;
        match driver.receive().await? {
            Message::Done(visit) => Ok(visit.screenshots),
            Message::Restart => bail!("the driver asked for a restart, though it has no check to run"),
        }
    }

    /// Starts a driver that photographs an app's pages, and then runs the checks on it.
    pub async fn start(&self, url: &str, checks: &[&Check], pages: &[String], folder: &Path) -> Result<Driver> {
        let plan = json!({
            "url": url,
            "chromium": self.chromium,
            "patienceMs": self.navigation_timeout.as_millis(),
            "folder": std::path::absolute(folder)?,
            "pages": pages,
            "checks": checks.iter().map(|check| describe(check)).collect::<Vec<_>>(),
        });
        let mut node = self.command("node")?;
        let mut process =
            node.arg("src/main.ts").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let input = process.stdin.take().context("no input")?;
        let output = BufReader::new(process.stdout.take().context("no output")?).lines();
        let errors = process.stderr.take().context("no error output")?;
        let mut driver = Driver { process, input, output, errors, checks: checks.len() };
        driver.send(&plan).await?;
        Ok(driver)
    }
}

impl Driver {
    pub async fn receive(&mut self) -> Result<Message> {
        let Some(line) = self.output.next_line().await? else {
            self.wait_for_exit().await?;
            bail!("the driver ended without its findings");
        };
        let message: Message = serde_json::from_str(&line)?;
        if let Message::Done(visit) = &message {
            self.wait_for_exit().await?;
            ensure!(visit.checks.len() == self.checks, "the driver left a check out");
        }
        Ok(message)
    }

    /// Tells the driver whether the app serves again.
    pub async fn restarted(&mut self, preview: &Finding) -> Result<()> {
        self.send(&json!(preview)).await
    }

    async fn send(&mut self, message: &Value) -> Result<()> {
        let line = format!("{message}\n");
        if let Err(error) = self.input.write_all(line.as_bytes()).await {
            // The driver has ended, and its own error says more than a broken pipe does.
            self.wait_for_exit().await?;
            return Err(error.into());
        }
        Ok(())
    }

    async fn wait_for_exit(&mut self) -> Result<()> {
        let mut printed = Vec::new();
        self.errors.read_to_end(&mut printed).await?;
        let status = self.process.wait().await?;
        ensure!(status.success(), "{} ({status})", String::from_utf8_lossy(&printed).trim());
        Ok(())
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
