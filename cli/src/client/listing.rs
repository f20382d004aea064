//! `siesta ls`: a line for each session of each project.

use anyhow::Result;
use serde_json::json;
use siesta_api::wire::{BranchList, JobList, ProjectList, Session};
use siesta_events::{JobOutcome, JobPhase, SessionId};

use super::{Client, plain};

struct Row {
    session: SessionId,
    busy: bool,
    paused: bool,
    outcome: Option<JobOutcome>,
    running: bool,
}

impl Client {
    pub async fn list(self, as_json: bool) -> Result<()> {
        let list: ProjectList = self.get("/api/projects").await?;
        if as_json {
            println!("{}", json!(list));
            return Ok(());
        }
        println!("{:36}  {:10}  {:8}  NAME", "SESSION", "JOB", "SANDBOX");
        for project in list.projects {
            let BranchList { sessions } = self.get(&format!("/api/projects/{}/sessions", project.project_id)).await?;
            let name = format!("{}{}", project.name, if project.published { " (published)" } else { "" });
            // A project's state sums up all of its sessions, so with only one there is nothing more to ask for.
            if sessions.len() == 1 {
                let session = project.session_id;
                let outcome = project.last_outcome;
                Row { session, busy: project.busy, paused: project.paused, outcome, running: project.running }
                    .print(&name);
                continue;
            }
            for branch in sessions {
                let name = format!("{name}{}", if branch.source_session_id.is_some() { " (branch)" } else { "" });
                self.row(branch.session_id, branch.last_outcome).await?.print(&name);
            }
        }
        Ok(())
    }

    async fn row(&self, session: SessionId, outcome: Option<JobOutcome>) -> Result<Row> {
        let Session { preview_url, .. } = self.get(&format!("/api/sessions/{session}")).await?;
        let JobList { jobs } = self.get(&format!("/api/sessions/{session}/jobs")).await?;
        let paused = jobs.iter().any(|job| job.phase == JobPhase::Paused);
        let busy = !paused && jobs.iter().any(|job| job.outcome.is_none());
        Ok(Row { session, busy, paused, outcome, running: preview_url.is_some() })
    }
}

impl Row {
    fn print(&self, name: &str) {
        let job: String = if self.busy {
            "working".into()
        } else if self.paused {
            "paused".into()
        } else {
            self.outcome.map_or("none".into(), |outcome| outcome.to_string())
        };
        let sandbox = if self.running { "running" } else { "put away" };
        println!("{}  {job:10}  {sandbox:8}  {}", self.session, plain(name));
    }
}
