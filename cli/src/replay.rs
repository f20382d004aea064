//! `siesta replay`: checks an exported ledger and rebuilds its jobs, with no server, model or tool.

use std::{io::Write, path::PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use siesta_agent::replay::rebuild_requests;
use siesta_events::{
    Job, Jobs,
    ledger::{self, Ledger},
};

use crate::client::first_line;

#[derive(clap::Args)]
pub struct Replay {
    /// From `siesta export --format ledger`
    file: PathBuf,
    /// Print the jobs as one JSON object
    #[arg(long)]
    json: bool,
    /// Print the exact request of the model call with this id, and nothing else
    #[arg(long, value_name = "CALL", conflicts_with = "json")]
    request: Option<String>,
}

pub fn run(Replay { file, json, request }: Replay) -> Result<()> {
    let bytes = std::fs::read(&file).with_context(|| format!("{} cannot be read", file.display()))?;
    let Ledger { header, events } = ledger::verify(&encoding_rs::UTF_8.decode(&bytes).0)?;
    let mut out = std::io::stdout().lock();
    let mut calls = 0;
    for rebuilt in rebuild_requests(&events, |call| request.as_ref().is_none_or(|id| *id == call.call_id.0)) {
        let seq = rebuilt.seq;
        let id = &rebuilt.call.call_id;
        ensure!(
            rebuilt.matches_its_hash(),
            "seq {seq}: the request of {id}, rebuilt from the log, lacks its recorded hash"
        );
        if request.is_some()
            && let Some(sent) = rebuilt.request
        {
            return Ok(out.write_all(&sent.body)?);
        }
        calls += 1;
    }
    ensure!(request.is_none(), "this ledger has no model call with that id");

    let jobs = Jobs::fold(&events).0;
    if json {
        let jobs: Vec<_> = jobs.iter().map(Job::view).collect();
        writeln!(
            out,
            "{}",
            json!({
                "sessionId": header.session_id,
                "head": header.head,
                "headHash": header.head_hash,
                "modelCalls": calls,
                "jobs": jobs,
            })
        )?;
        return Ok(());
    }
    writeln!(out, "{:36}  {:10}  {:>7}  {:>9}  OBJECTIVE", "JOB", "OUTCOME", "REPAIRS", "TOKENS")?;
    for job in &jobs {
        let outcome = job.outcome.map_or("unfinished".into(), |outcome| outcome.to_string());
        let repairs = job.repairs();
        let tokens = job.spend().usage.total();
        writeln!(out, "{}  {outcome:10}  {repairs:>7}  {tokens:>9}  {}", job.id, first_line(&job.objective))?;
    }
    writeln!(
        out,
        "\nThe ledger is whole: {} events, and {calls} model requests that match their hashes.",
        header.head
    )?;
    Ok(writeln!(out, "Head hash: {}", header.head_hash)?)
}
