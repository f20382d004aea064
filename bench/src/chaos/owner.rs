//! One project's life: its owner has the app made and sends jobs, while a visitor writes to it through the preview.

use anyhow::Result;
use serde_json::Value;

use super::{
    Run, job, judge,
    plan::{Aim, PlannedJob},
    project::Project,
};
use siesta_testkit::eventually;

const JOBS_PER_PROJECT: usize = 10;

/// Makes a project, runs planned jobs in it, and judges what it holds afterwards.
pub async fn run_project(run: &Run<'_>) -> Result<Project> {
    let session = eventually("a project", || async { run.api.create_project().await.ok() }).await?;
    let project = Project::new(session);
    run_job(run, &project, PlannedJob::new(Aim::Anywhere)).await?;
    if project.seen.borrow().outcome() == "verified" {
        // A fault may hold this lane up until the sandbox is put away, and the session then names no address.
        let preview = project.seen.borrow().last_text("preview.ready", "url").to_owned();
        let work = async {
            while project.jobs.borrow().len() <= JOBS_PER_PROJECT
                && !project.is_stuck()
                && let Some(job) = run.next_job()
            {
                run_job(run, &project, job).await?;
            }
            // What is judged is then the stored copy, made while the visitor was still writing.
            anyhow::Ok(!project.is_stuck() && project.put_away().await)
        };
        let is_put_away = tokio::select! {
            done = work => done?,
            () = project.visit(&preview) => false,
        };
        let data = if is_put_away { project.read_data(&preview).await } else { Err("it was never put away".into()) };
        let injections = run.injections.borrow().clone();
        let found = judge::judge_project(&project, data, &injections, &run.report).await?;
        record(run, &project, found).await?;
    } else {
        // A planned job is given up with it, so that a Siesta which can make no app does not keep the run going.
        run.next_job();
    }
    let jobs = project.jobs.borrow().len();
    let rows = project.rows.borrow().len();
    run.print_progress(&format!("judged session {}, with {jobs} jobs and {rows} visits", project.session.id));
    Ok(project)
}

async fn run_job(run: &Run<'_>, project: &Project, planned: PlannedJob) -> Result<()> {
    let job = job::run(run, project, planned).await?;
    let violations = judge::judge_job(project, &job).await;
    project.jobs.borrow_mut().push(job);
    record(run, project, violations).await
}

/// Reports a project's violations, and keeps its log if there are any.
async fn record(run: &Run<'_>, project: &Project, violations: Vec<String>) -> Result<()> {
    let id = &project.session.id;
    if !violations.is_empty() {
        let lines: Vec<_> = project.seen.borrow().iter().map(Value::to_string).collect();
        std::fs::write(run.log_folder()?.join(format!("{id}.jsonl")), lines.join("\n"))?;
    }
    run.record(violations.iter().map(|violation| format!("session {id}: {violation}")).collect()).await
}
