//! The commands that talk to a running server.

mod connection;
mod git;
mod listing;
mod live;
mod notifications;
mod plans;
mod progress;
mod sharing;
mod shipping;
mod steering;

use std::{path::PathBuf, process::ExitCode, time::Duration};

use anyhow::{Context, Result, ensure};
use reqwest::Method;
use serde_json::{Value, json};
use siesta_agent::models::demo;
use siesta_api::{
    MAX_IMAGE_BYTES,
    wire::{Cancelling, Project, ProjectCreated, Session, TurnAccepted},
};
use siesta_events::{Body, Job, JobId, JobOutcome, JobPhase, PlanView, Seq, SessionId, payload::Image};

pub use connection::Client;
use connection::Presence;
pub use git::{Pull, Push, Remote, Token};
pub use live::{Live, Site};
pub use notifications::Notify;
pub use plans::PlanCommand;
use plans::exit_code_of;
use progress::Progress;
pub use progress::{first_line, plain};
pub use sharing::{Share, Unshare};
pub use shipping::{Env, Publish};
pub use steering::{Decision, Export};

const PREVIEW_TIMEOUT: Duration = Duration::from_secs(120);

#[derive(clap::Args)]
pub struct Build {
    /// What to build or change
    #[arg(required_unless_present = "demo")]
    prompt: Option<String>,
    /// Run the scripted demo, which needs no model
    #[arg(long, conflicts_with_all = ["prompt", "session", "model"])]
    demo: bool,
    /// Carry on in this session, and not in a new project
    #[arg(long, value_name = "ID")]
    pub session: Option<SessionId>,
    /// provider/name, in place of the default model
    #[arg(long)]
    model: Option<String>,
    /// `ask` waits for your approval of each command. `plan` changes nothing, and ends in a plan
    #[arg(long, value_parser = ["auto", "ask", "plan"])]
    mode: Option<String>,
    /// Hand the message to the session's running turn, and do not queue it
    #[arg(long, requires = "session")]
    steer: bool,
    /// A screenshot or a logo, for the model to see and use. Up to 4
    #[arg(long = "image", value_name = "FILE", conflicts_with = "demo")]
    images: Vec<PathBuf>,
    /// Return as soon as the job is accepted
    #[arg(long)]
    detach: bool,
    /// Print the result as one JSON object. Progress goes to standard error
    #[arg(long)]
    json: bool,
}

impl Client {
    /// Finds the session that an id names. A project's id, which the browser's address shows, names its first session.
    pub async fn resolve_session(self, id: SessionId) -> Result<SessionId> {
        match self.get::<Project>(&format!("/api/projects/{id}")).await {
            Err(error) if connection::was_refused(&error) => Ok(id),
            project => Ok(project?.session_id),
        }
    }

    pub async fn build(self, build: Build) -> Result<ExitCode> {
        let read = |path: &PathBuf| {
            let bytes = std::fs::read(path).with_context(|| format!("{} cannot be read", path.display()))?;
            ensure!(
                bytes.len() <= MAX_IMAGE_BYTES,
                "{} is larger than {MAX_IMAGE_BYTES} bytes. Scale it down",
                path.display()
            );
            Ok((path.display().to_string(), bytes))
        };
        let images = build.images.iter().map(read).collect::<Result<Vec<_>>>()?;
        let turn = match build.prompt {
            Some(prompt) => json!({"message": prompt, "model": build.model, "mode": build.mode, "steer": build.steer}),
            None => json!({"message": demo::PROMPT, "model": demo::MODEL, "mode": build.mode}),
        };
        let (project_id, session_id) = match build.session {
            Some(session) => (self.session(session).await?.project_id, session),
            None => {
                let created: ProjectCreated = self.call(Method::POST, "/api/projects", json!({})).await?;
                (created.project_id, created.session_id)
            }
        };
        let accepted = self.send_message(session_id, turn, images).await;
        // A message that was refused leaves no empty project behind.
        if build.session.is_none() && accepted.as_ref().is_err_and(connection::was_refused) {
            let _ = self.call::<()>(Method::DELETE, &format!("/api/projects/{project_id}"), json!({})).await;
        }
        let accepted @ TurnAccepted { job_id, seq, .. } = accepted?;
        let mut result = json!({"projectId": project_id, "sessionId": session_id, "jobId": job_id, "seq": seq});
        if build.detach {
            let hint = format!("Job {job_id} is accepted. Follow it with: siesta watch {session_id}");
            println!("{}", if build.json { result.to_string() } else { hint });
            return Ok(ExitCode::SUCCESS);
        }
        let mut progress = if build.json { Progress::on_stderr() } else { Progress::on_stdout() };
        progress.remark(&format!("Session {session_id}. The job goes on if you leave with Ctrl-C."));
        let (job, preview_url) = self.follow_accepted(session_id, &accepted, &mut progress).await?;
        let plan = self.follow_plan_of(session_id, &job, &mut progress).await?;
        if build.json {
            result["previewUrl"] = json!(preview_url);
            if let Value::Object(fields) = &mut result
                && let Value::Object(mut view) = json!(job.view())
            {
                fields.append(&mut view);
            }
            if let Some(plan) = &plan {
                self.put_plan_in_result(session_id, plan, &mut result).await?;
            }
            println!("{result}");
        }
        Ok(plan.as_ref().map_or_else(|| exit_code(&job), exit_code_of))
    }

    pub async fn watch(self, session: SessionId) -> Result<ExitCode> {
        let jobs = self.jobs(session).await?;
        let open = jobs.iter().find(|job| !matches!(job.phase, JobPhase::Ended | JobPhase::Queued));
        let job_id = open.or(jobs.last()).context("this session has no job yet")?.job_id;
        let mut progress = Progress::on_stdout();
        let (job, _) = self.follow_job(session, job_id, Seq::default(), &mut progress).await?;
        let plan = self.follow_plan_of(session, &job, &mut progress).await?;
        Ok(plan.as_ref().map_or_else(|| exit_code(&job), exit_code_of))
    }

    /// Goes on to follow the plan that a job drew up or is part of, if there is one.
    async fn follow_plan_of(&self, session: SessionId, job: &Job, progress: &mut Progress) -> Result<Option<PlanView>> {
        let id = job.part.map_or(job.id, |part| part.plan_id);
        if !job.kind.calls_a_model() || self.latest_plan(session).await?.is_none_or(|plan| plan.plan_id != id) {
            return Ok(None);
        }
        self.follow_plan(session, id, job.id, progress).await.map(Some)
    }

    pub async fn cancel(self, session: SessionId) -> Result<()> {
        let Cancelling { job_id } =
            self.call(Method::POST, &format!("/api/sessions/{session}/cancel"), json!({})).await?;
        println!("{}", job_id.map_or("No job is open.".into(), |job| format!("Job {job} is being stopped.")));
        Ok(())
    }

    pub async fn open(self, session: SessionId) -> Result<()> {
        let Session { head, preview_url, .. } = self.session(session).await?;
        self.call::<()>(Method::POST, &format!("/api/sessions/{session}/open"), json!({})).await?;
        let announced = self.follow(session, head, Presence::Unattended, |event| match event.body {
            Body::PreviewReady(ready) => Some(ready.url),
            _ => None,
        });
        let url = match preview_url {
            Some(url) => url,
            None => tokio::time::timeout(PREVIEW_TIMEOUT, announced).await.context("the preview has not come up")??,
        };
        println!("{url}");
        Ok(())
    }

    async fn send_message(
        &self,
        session: SessionId,
        mut turn: Value,
        images: Vec<(String, Vec<u8>)>,
    ) -> Result<TurnAccepted> {
        let mut attached = Vec::new();
        for (name, bytes) in images {
            let image: Image =
                self.upload(&format!("/api/sessions/{session}/images"), &name, bytes).await.context(name)?;
            attached.push(json!({"imageId": image.image_id, "name": image.name}));
        }
        turn["images"] = attached.into();
        self.call(Method::POST, &format!("/api/sessions/{session}/turns"), turn).await
    }

    async fn session(&self, session: SessionId) -> Result<Session> {
        self.get(&format!("/api/sessions/{session}")).await
    }

    async fn follow_accepted(
        &self,
        session: SessionId,
        accepted: &TurnAccepted,
        progress: &mut Progress,
    ) -> Result<(Job, Option<String>)> {
        // A steered job began before this request.
        let after = Seq(if accepted.steered { 0 } else { accepted.seq.0 - 1 });
        self.follow_job(session, accepted.job_id, after, progress).await
    }

    /// Shows the job until it ends. Returns it with the preview's address.
    async fn follow_job(
        &self,
        session: SessionId,
        job_id: JobId,
        after: Seq,
        progress: &mut Progress,
    ) -> Result<(Job, Option<String>)> {
        let mut folded: Option<Job> = None;
        let mut has_planned = false;
        let ended = self.follow(session, after, Presence::of_terminal(), |event| {
            has_planned |= matches!(&event.body, Body::PlanStarted(plan) if plan.plan_id == job_id);
            match &mut folded {
                Some(job) => job.apply(&event),
                None => folded = Job::asked_by(&event).filter(|job| job.id == job_id),
            }
            let Some(job) = &folded else {
                progress.show_import_notice(&event.body);
                return None;
            };
            if event.body.job_id().map_or(job.is_open(), |named| named == job_id) {
                progress.show(&event, job);
            }
            job.outcome.map(|_| job.clone())
        });
        let job = ended.await?;
        let preview_url = self.session(session).await?.preview_url;
        if !has_planned && job.part.is_none() {
            progress.conclude(&job, preview_url.as_deref());
        }
        Ok((job, preview_url))
    }
}

fn exit_code(job: &Job) -> ExitCode {
    match job.outcome {
        Some(JobOutcome::Verified | JobOutcome::Unverified) => ExitCode::SUCCESS,
        _ => ExitCode::FAILURE,
    }
}
