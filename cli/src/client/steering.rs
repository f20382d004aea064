//! The commands that undo, fork, export and answer.

use std::{io::Write, path::PathBuf, process::ExitCode};

use anyhow::{Context, Result, bail, ensure};
use reqwest::Method;
use serde_json::{Value, json};
use siesta_api::wire::{Branched, CommitList, JobList, Secrets};
use siesta_events::{CommitSha, JobView, SessionId};

use super::{Client, Progress, exit_code, first_line, plain, plans::exit_code_of};

/// The fewest digits that may stand for a commit's id, as in git.
const SHORTEST_ID: usize = 4;

#[derive(clap::Args)]
pub struct Export {
    pub session: SessionId,
    /// A git bundle of its history, a zip of its source, or its log for `siesta replay`. Left out, it is zip for a
    /// .zip, ledger for a .jsonl, and otherwise bundle
    #[arg(long, value_parser = ["bundle", "zip", "ledger"])]
    format: Option<String>,
    /// Left out, standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

/// The owner's answer to a command that waits for approval.
#[derive(Clone, Copy, PartialEq)]
pub enum Decision {
    Approve,
    Deny,
}

impl Client {
    pub async fn export(self, Export { session, format, output }: Export) -> Result<()> {
        let to_a_terminal = output.is_none() && std::io::IsTerminal::is_terminal(&std::io::stdout());
        ensure!(!to_a_terminal, "name a file with --output, or redirect standard output");
        let extension = output.as_ref().and_then(|file| file.extension()?.to_str()).map(str::to_lowercase);
        let format = format.as_deref().unwrap_or(match extension.as_deref() {
            Some("zip") => "zip",
            Some("jsonl") => "ledger",
            _ => "bundle",
        });
        self.warn_of_secrets(session, format).await?;
        let path = format!("/api/sessions/{session}/export?format={format}");
        let bytes = self.exchange(Method::GET, &path, Value::Null).await?;
        match output {
            Some(file) => std::fs::write(&file, bytes).with_context(|| format!("{} cannot be written", file.display())),
            None => Ok(std::io::stdout().write_all(&bytes)?),
        }
    }

    /// Names the secrets that an export holds. It uses standard error, as the export may go to standard output.
    async fn warn_of_secrets(&self, session: SessionId, format: &str) -> Result<()> {
        let Secrets { files, in_ledger } = self.get(&format!("/api/sessions/{session}/secrets")).await?;
        let held: Vec<_> = match format {
            "ledger" => in_ledger,
            "zip" => files.iter().filter(|file| file.in_latest_commit).map(ToString::to_string).collect(),
            _ => files.iter().map(ToString::to_string).collect(),
        };
        if !held.is_empty() {
            eprintln!("This {format} holds secrets, so keep it private: {}.", plain(&held.join(", ")));
        }
        Ok(())
    }

    pub async fn commits(self, session: SessionId) -> Result<()> {
        let CommitList { commits } = self.get(&format!("/api/sessions/{session}/commits")).await?;
        let jobs = self.jobs(session).await?;
        for commit in commits {
            let is_checkpoint = jobs.iter().any(|job| job.checkpoint.as_ref() == Some(&commit.commit_sha));
            let kind = if is_checkpoint { "checkpoint" } else { "commit" };
            println!("{}  {kind:10}  {}", commit.commit_sha, first_line(&commit.message));
        }
        Ok(())
    }

    pub async fn restore(self, session: SessionId, commit: &str) -> Result<ExitCode> {
        let commit = self.resolve_commit(session, commit).await?;
        self.ask_and_follow(session, "restore", json!({"commitSha": commit})).await
    }

    pub async fn check(self, session: SessionId) -> Result<ExitCode> {
        self.ask_and_follow(session, "check", json!({})).await
    }

    /// Finds the commit that an id or its start names. The web UI shows only the start.
    pub(super) async fn resolve_commit(&self, session: SessionId, id: &str) -> Result<CommitSha> {
        if let Ok(whole) = id.to_owned().try_into() {
            return Ok(whole);
        }
        ensure!(id.len() >= SHORTEST_ID, "give at least the first {SHORTEST_ID} digits of a commit's id");
        let CommitList { commits } = self.get(&format!("/api/sessions/{session}/commits")).await?;
        let start = id.to_lowercase();
        let mut found = commits.into_iter().map(|it| it.commit_sha).filter(|sha| sha.as_str().starts_with(&start));
        match (found.next(), found.next()) {
            (Some(only), None) => Ok(only),
            (Some(_), Some(_)) => bail!("several commits begin with {id}. See `siesta commits {session}`"),
            (None, _) => bail!("no commit of this session begins with {id}. See `siesta commits {session}`"),
        }
    }

    pub async fn accept(self, session: SessionId) -> Result<ExitCode> {
        let planned = self.jobs(session).await?.into_iter().rfind(|job| job.plan.is_some());
        let job_id = planned.context("this session has no plan. Ask for one with `siesta build --mode plan`")?.job_id;
        self.ask_and_follow(session, "accept", json!({"jobId": job_id})).await
    }

    pub async fn branch(self, session: SessionId, seq: Option<u64>) -> Result<()> {
        let seq = match seq {
            Some(seq) => seq,
            None => self.session(session).await?.head.0,
        };
        let Branched { session_id } =
            self.call(Method::POST, &format!("/api/sessions/{session}/branch"), json!({"seq": seq})).await?;
        println!("{session_id}");
        Ok(())
    }

    /// Approves or denies a command. The call is named, so that the answer cannot land on a later command than the one
    /// that was read.
    pub async fn answer(self, session: SessionId, call: &str, decision: Decision, note: Option<String>) -> Result<()> {
        let approve = decision == Decision::Approve;
        let answer = json!({"toolCallId": call, "approve": approve, "note": note});
        self.call::<()>(Method::POST, &format!("/api/sessions/{session}/approval"), answer).await?;
        println!("{}. Follow the job with: siesta watch {session}", if approve { "Approved" } else { "Denied" });
        Ok(())
    }

    pub(super) async fn jobs(&self, session: SessionId) -> Result<Vec<JobView>> {
        Ok(self.get::<JobList>(&format!("/api/sessions/{session}/jobs")).await?.jobs)
    }

    pub async fn ask_and_follow(self, session: SessionId, route: &str, body: Value) -> Result<ExitCode> {
        let accepted = self.call(Method::POST, &format!("/api/sessions/{session}/{route}"), body).await?;
        let mut progress = Progress::on_stdout();
        let (job, _) = self.follow_accepted(session, &accepted, &mut progress).await?;
        let plan = self.follow_plan_of(session, &job, &mut progress).await?;
        Ok(plan.as_ref().map_or_else(|| exit_code(&job), exit_code_of))
    }
}
