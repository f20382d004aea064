//! Temporal as an operator's console: what it is told about a job, and what its own commands do to one.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::harness::*;

/// The filters that docs/console.md gives.
const RUNNING: &str = "ExecutionStatus='Running' AND SiestaPhase IN ('working', 'verifying', 'repairing')";
const WAITING: &str = "ExecutionStatus='Running' AND SiestaPhase IN ('waiting', 'paused')";
const FAILED: &str = "SiestaOutcome IN ('exhausted', 'abandoned') AND ExecutionStatus='Failed'";

/// All the text in a history, with its payloads decoded.
pub fn payloads(value: &Value) -> String {
    match value {
        Value::Object(fields) => match fields.get("data").and_then(Value::as_str) {
            Some(data) => String::from_utf8(BASE64_STANDARD.decode(data).unwrap()).unwrap(),
            None => fields.values().map(payloads).collect(),
        },
        Value::Array(items) => items.iter().map(payloads).collect(),
        Value::String(text) => text.clone(),
        _ => String::new(),
    }
}

type MakeCommand = dyn Fn(&[&str]) -> tokio::process::Command;

/// Temporal's own command line, for one stack.
pub struct Console {
    command: Box<MakeCommand>,
    task_queue: String,
}

impl Console {
    pub async fn of(stack: &Stack) -> Result<Self> {
        Ok(Self { command: Box::new(stack.temporal().await?), task_queue: stack.task_queue().into() })
    }

    async fn run(&self, arguments: &[&str]) -> Result<Value> {
        let output = (self.command)(arguments).args(["-o", "json"]).output().await?;
        anyhow::ensure!(output.status.success(), "{arguments:?}: {output:?}");
        Ok(serde_json::from_slice(&output.stdout).unwrap_or_default())
    }

    async fn on_job(&self, job: &str, arguments: &[&str]) -> Result<Value> {
        self.run(&[&["workflow"], arguments, &["-w", &format!("job-{job}")]].concat()).await
    }

    pub async fn list(&self, filter: &str) -> Result<Vec<Value>> {
        let filter = format!("TaskQueue='{}' AND {filter}", self.task_queue);
        Ok(serde_json::from_value(self.run(&["workflow", "list", "-q", &filter]).await?).unwrap_or_default())
    }

    /// Waits until the filter finds something. Temporal's lists are a moment behind its workflows.
    pub async fn find(&self, filter: &str) -> Result<Vec<Value>> {
        eventually(filter, || async { self.list(filter).await.ok().filter(|found| !found.is_empty()) }).await
    }

    pub async fn find_job(&self, job: &str, filter: &str) -> Result<()> {
        self.find(&format!("WorkflowId='job-{job}' AND {filter}")).await.map(drop)
    }

    /// Waits for a workflow to complete.
    pub async fn result(&self, workflow_id: &str) -> Result<Value> {
        Ok(self.run(&["workflow", "result", "-w", workflow_id]).await?["result"].take())
    }

    async fn status(&self, job: &str) -> Result<Value> {
        Ok(self.on_job(job, &["query", "--type", "status"]).await?["queryResult"][0].take())
    }

    async fn details(&self, job: &str) -> Result<String> {
        let metadata = self.on_job(job, &["metadata"]).await?;
        let details = metadata["queryResult"][0]["currentDetails"].as_str();
        Ok(details.unwrap_or_else(|| panic!("no details in {metadata}")).into())
    }
}

#[test]
fn the_docs_give_the_filters_that_are_tested() {
    let docs = include_str!("../../../docs/console.md");
    [RUNNING, WAITING, FAILED].iter().for_each(|filter| assert_has(docs, filter));
}

#[tokio::test]
async fn a_job_is_found_by_its_session_reads_well_and_holds_only_ids() -> Result<()> {
    with_up(&[("SIESTA_MODEL_KEY", "private-key")], async |world| {
        world.model.will_do(&[run("echo private-output"), ("private-tool-name", json!({}))]);
        let job = world.session.send("A private-prompt").await?;
        world.session.finish(&job).await?;
        let console = Console::of(&world.stack).await?;
        let Session { id, project, .. } = &world.session;
        let whose = format!("SiestaSession='{id}' AND SiestaProject='{project}'");
        let how = "SiestaKind='build' AND SiestaPhase='ended' AND SiestaOutcome='unverified'";
        console.find_job(&job, &format!("{whose} AND {how} AND ExecutionStatus='Completed'")).await?;

        let history = console.on_job(&job, &["show"]).await?;
        let events = history["events"].as_array().unwrap();
        let is_step = |event: &&Value| {
            let marker = &event["markerRecordedEventAttributes"]["markerName"];
            event["eventType"] == "EVENT_TYPE_ACTIVITY_TASK_SCHEDULED" || marker == "core_local_activity"
        };
        let summaries: Vec<_> = events.iter().filter(is_step).map(|step| payloads(&step["userMetadata"])).collect();
        let expected = [
            "Read the log",
            "Get the sandbox ready",
            "Call the model",
            "Use run_command",
            "Use an unknown tool",
            "Call the model",
            "Commit the changes",
            "End as unverified",
        ];
        assert_eq!(summaries.len(), expected.len(), "{summaries:?}");
        summaries.iter().zip(expected).for_each(|(summary, start)| assert_has(summary, start));
        assert_has(&payloads(&history), "Build and verify");
        assert_lacks(&payloads(&history), "private-");
        let attempts = events
            .iter()
            .filter_map(|event| event.pointer("/activityTaskScheduledEventAttributes/retryPolicy/maximumAttempts"));
        assert_eq!(attempts.collect::<Vec<_>>(), [1; 2]);
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_slow_model_call_shows_in_the_history_and_holds_no_activity() -> Result<()> {
    with_up(&[], async |world| {
        let (job, release) = world.held_in_model_call(Reply::done()).await?;
        let console = Console::of(&world.stack).await?;
        let history = async || payloads(&console.on_job(&job, &["show"]).await.unwrap());
        let is_waiting = || async { history().await.contains("Wait for the model's reply (m").then_some(()) };
        eventually("the wait", is_waiting).await?;
        assert_has(&history().await, "Call the model (m");
        assert_eq!(console.on_job(&job, &["describe"]).await?["pendingActivities"], Value::Null);
        release.cancel();
        assert_ended(&world.session.finish(&job).await?, "unverified");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_job_that_fails_a_check_stands_out_and_names_the_check() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        let failing = r#"{"scripts": {"typecheck": "echo private-output; exit 1"}}"#;
        let edit = json!({"path": "package.json", "content": failing});
        let job = world.session.call(Method::PUT, "/file", edit).await?.job_id()?;
        assert_ended(&world.session.finish(&job).await?, "exhausted");

        let console = Console::of(&world.stack).await?;
        console.find_job(&job, &format!("{FAILED} AND SiestaKind='edit'")).await?;
        assert_eq!(console.status(&job).await?["failedCheck"], "typecheck");
        assert_has(&console.details(&job).await?, "the check typecheck fails");
        let told = payloads(&console.on_job(&job, &["show"]).await?);
        assert_has(&told, "End as exhausted: typecheck failed");
        assert_lacks(&told, "private-");

        world.model.will([Reply::error(401, "A private-key is revoked")]);
        let job = world.session.send("Do it").await?;
        console.find_job(&job, &format!("{FAILED} AND SiestaOutcome='abandoned'")).await?;
        assert_lacks(&payloads(&console.on_job(&job, &["show"]).await?), "private-");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_cancel_in_temporal_cancels_a_running_job_and_shelves_its_work() -> Result<()> {
    with_up(&[], async |world| {
        world.model.will([Reply::calls(&[write("half.txt", "half")])]);
        let (job, _) = world.held_in_model_call(Reply::done()).await?;
        until("the second call", || world.requests().len() == 2 && world.model.open_streams() == 1).await?;
        let console = Console::of(&world.stack).await?;
        console.find_job(&job, RUNNING).await?;
        let Session { id, project, api } = &world.session;
        let details = console.details(&job).await?;
        assert_has(&details, "Working. Current step: Call the model");
        assert_has(&details, &format!("({}/projects/{project}/{id})", api.url));

        console.on_job(&job, &["cancel"]).await?;
        let log = world.session.finish(&job).await?;
        assert_turn_failed(&log, "cancelled", "cancelled");
        assert_eq!(file_at(&world.session, log.last_text("turn.failed", "shelfSha"), "half.txt").await?, "half");
        until("the stream's end", || world.model.open_streams() == 0).await?;
        console.find_job(&job, "ExecutionStatus='Canceled' AND SiestaOutcome='abandoned'").await
    })
    .await
}

#[tokio::test]
async fn a_job_that_waits_says_for_what_and_can_be_cancelled() -> Result<()> {
    with_up(&[], async |world| {
        let console = Console::of(&world.stack).await?;
        let headers = vec![("retry-after", "600")];
        world.model.will([Reply::Error { status: 429, headers, body: json!({"error": {"message": "Slow down"}}) }]);
        let job = world.session.send("Do it").await?;
        console.find_job(&job, WAITING).await?;
        assert_eq!(console.status(&job).await?["waitingFor"], "model");
        // An owner's cancel closes the workflow just as an operator's does.
        world.session.ask("/cancel").await?;
        console.find_job(&job, "ExecutionStatus='Canceled'").await?;

        world.model.will([Reply::calls(&[run(&world.witnessed())])]);
        let job = world.session.post("/turns", json!({"message": "Ask me", "mode": "ask"})).await?.job_id()?;
        console.find_job(&job, &format!("{WAITING} AND SiestaPhase='paused'")).await?;
        assert_has(&console.details(&job).await?, "approves or denies a command");
        assert_eq!(console.list(RUNNING).await?, [Value::Null; 0]);
        console.on_job(&job, &["cancel"]).await?;
        assert_turn_failed(&world.session.finish(&job).await?, "cancelled", "cancelled");
        assert_eq!(world.marks(), 0);
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_sweep_is_listed_only_if_it_did_something() -> Result<()> {
    with_up(&[("SIESTA_SWEEP_SECONDS", "1"), ("SIESTA_IDLE_SECONDS", "0")], async |world| {
        let console = Console::of(&world.stack).await?;
        let listed = "WorkflowType='sweep' AND ExecutionStatus='Completed'";
        console.find(&format!("{listed} AND TemporalNamespaceDivision='SiestaIdleSweep'")).await?;
        assert_eq!(console.list(listed).await?, [Value::Null; 0]);

        world.hears([Reply::done()]).await?;
        let id = console.find(listed).await?[0]["execution"]["workflowId"].take();
        assert_eq!(console.result(id.as_str().unwrap()).await?["putAway"], 1);
        Ok(())
    })
    .await
}

#[tokio::test]
async fn maintenance_that_no_worker_can_run_does_not_block_the_same_work() -> Result<()> {
    with_up(&[], async |world| {
        let console = Console::of(&world.stack).await?;
        let (id, queue) = (format!("put-away-{}", world.session.id), world.stack.task_queue());
        console
            .run(&["workflow", "start", "--type", "errand", "-t", queue, "-w", &id, "-i", r#""unreadable""#])
            .await?;
        console.find(&format!("WorkflowId='{id}' AND ExecutionStatus='Terminated'")).await?;
        assert_eq!(world.session.ask("/close").await?, 204);
        Ok(())
    })
    .await
}
