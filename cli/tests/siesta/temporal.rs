//! What Temporal is told about a job, and that workflows which are already running can go on.

use base64::prelude::{BASE64_STANDARD, Engine};
use prost::Message;
use siesta_workflows::{ErrandWorkflow, JobWorkflow, SweepWorkflow};
use temporalio_common::protos::temporal::api::history::v1::History;
use temporalio_sdk::workflow_replayer::{WorkflowReplayer, WorkflowReplayerOptions};

use crate::harness::*;

pub fn payloads(value: &Value) -> String {
    match value {
        Value::Object(fields) => match fields.get("data").and_then(Value::as_str) {
            Some(data) => String::from_utf8(BASE64_STANDARD.decode(data).unwrap()).unwrap(),
            None => fields.values().map(payloads).collect(),
        },
        Value::Array(items) => items.iter().map(payloads).collect(),
        _ => String::new(),
    }
}

#[tokio::test]
async fn a_job_is_found_by_its_session_reads_well_and_holds_only_ids() -> Result<()> {
    with_up(&[("SIESTA_MODEL_KEY", "private-key")], async |world| {
        world.model.will_do(&[run("echo private-output"), ("private-tool-name", json!({}))]);
        let job = world.session.send("A private-prompt").await?;
        world.session.finish(&job).await?;
        let temporal = world.stack.temporal().await?;
        let ask = async |arguments: &[&str]| {
            serde_json::from_slice::<Value>(&temporal(arguments).args(["-o", "json"]).output().await.ok()?.stdout).ok()
        };
        let Session { id, project, .. } = &world.session;
        let query = format!("SiestaSession='{id}' AND SiestaProject='{project}' AND ExecutionStatus='Completed'");
        let found = || async { ask(&["workflow", "list", "-q", &query]).await?.get(0).cloned() };
        assert_eq!(eventually("the workflow", found).await?["execution"]["workflowId"], format!("job-{job}"));

        let history = ask(&["workflow", "show", "-w", &format!("job-{job}")]).await.unwrap();
        let told = payloads(&history);
        ["Build and verify", "Call the model", "Run run_command"].iter().for_each(|summary| assert_has(&told, summary));
        assert_lacks(&told, "private-");
        let events = history["events"].as_array().unwrap().iter();
        let attempts = events
            .filter_map(|event| event.pointer("/activityTaskScheduledEventAttributes/retryPolicy/maximumAttempts"));
        assert_eq!(attempts.collect::<Vec<_>>(), [1; 4]);
        Ok(())
    })
    .await
}

/// A history that fails here is a job that would be stranded by the upgrade. Never save one again to mend that.
#[tokio::test]
async fn saved_histories_replay() -> Result<()> {
    let options = WorkflowReplayerOptions::new()
        .register_workflow::<JobWorkflow>()?
        .register_workflow::<ErrandWorkflow>()?
        .register_workflow::<SweepWorkflow>()?;
    let replayer = WorkflowReplayer::new(options.build())?;
    let mut replayed = 0;
    for file in std::fs::read_dir("../workflows/histories")? {
        let path = file?.path();
        let replay = replayer.replay_workflow(History::decode(&*std::fs::read(&path)?)?.into()).await;
        assert!(replay.is_ok(), "{}: {replay:?}", path.display());
        replayed += 1;
    }
    assert!(replayed >= 8);
    Ok(())
}
