//! Two of each role, sharing nothing but Postgres, Temporal and S3.

use std::{
    collections::BTreeSet,
    sync::atomic::{AtomicUsize, Ordering},
};

use nix::sys::signal::Signal;
use sha2::{Digest, Sha256};
use siesta_testkit::{Socket, model::Received};

use crate::{harness::*, hosts::hosts_of};

const JOBS: usize = 8;

/// Even jobs wait in their model call and odd ones in a command, until `go`. Each command has a name of its own.
fn reply(request: &Received, go: &CancellationToken, effect: usize) -> Reply {
    let messages = request.json["messages"].as_array().unwrap();
    let job: usize = messages[1]["content"].as_str().unwrap().parse().unwrap();
    let last = messages.last().unwrap();
    if last["role"] == "tool" && last["content"].to_string().contains("the-end") {
        return Reply::done();
    }
    let witnessed = ScriptedModel::witnessed(request.headers["host"].to_str().unwrap(), &effect.to_string());
    let wait = if job % 2 == 1 && !go.is_cancelled() { "until [ -e /tmp/go ]; do sleep 0.1; done" } else { ":" };
    let calls =
        Reply::calls(&[run(&format!("{DROP_PACKAGES}; echo {job} >job.txt; {witnessed}; {wait}; echo the-end"))]);
    if job.is_multiple_of(2) { calls.interrupted_by(Part::Hold(go.clone())) } else { calls }
}

async fn events_until_the_end(mut socket: Socket) -> Vec<Value> {
    let mut events = Vec::new();
    while events.last().is_none_or(|last: &Value| last["type"] != "job.completed") {
        events.extend(socket.next().await.unwrap().get("event").cloned());
    }
    events
}

#[tokio::test(flavor = "multi_thread")]
async fn with_one_process_of_each_kind_killed_every_job_ends_and_no_effect_repeats() -> Result<()> {
    let (go, effects) = (CancellationToken::new(), AtomicUsize::new(0));
    let held = go.clone();
    let model =
        ScriptedModel::answering(move |request| reply(request, &held, effects.fetch_add(1, Ordering::Relaxed))).await?;
    let settings = [
        ("SIESTA_MODEL", "compatible/scripted"),
        ("SIESTA_MODEL_URL", &model.url),
        ("SIESTA_ALLOW_HOSTS", model.authority()),
        ("SIESTA_PREVIEW_URL", "http://localhost"),
        // So that neither worker can take more than this of the jobs, and the one that is killed holds some.
        ("SIESTA_WORKER_SLOTS", "7"),
        NO_BROWSER,
    ];
    let mut stack = Stack::new(binary(), &settings)?;
    let _s3 = siesta_testkit::s3::start(&mut stack).await?;
    stack.share_services().await?;
    stack.start_hosts(2).await?;
    let (mut apis, mut workers) = (Vec::new(), Vec::new());
    for number in 0..2 {
        apis.push(stack.spawn_apart(&format!("api-{number}"), &["api", "--port", "0"])?);
        workers.push(stack.spawn_apart(&format!("worker-{number}"), &["worker"])?);
    }
    let doomed = Api { url: apis[0].url_after("API is at ").await?, ..stack.api.clone() };
    stack.api.url = apis[1].url_after("API is at ").await?;
    for worker in &mut workers {
        worker.wait_for_output("taking jobs").await?;
    }

    let test = async |world: &mut World| {
        let (mut sessions, mut sockets) = (Vec::new(), Vec::new());
        for job in 0..JOBS {
            let made = doomed.create_project().await?;
            let session = sessions.push_mut(Session { api: world.stack.api.clone(), ..made.clone() });
            sockets.push(tokio::spawn(events_until_the_end(session.socket(0).await?)));
            made.send(&job.to_string()).await?;
            until("its effect", || (world.model.open_streams(), world.marks()) == (job / 2 + 1, job.div_ceil(2)))
                .await?;
        }
        let on_the_lost_host = sessions.iter().filter(|session| hosts_of(&world.stack, session) == [0]).count();
        assert!((1..JOBS).contains(&on_the_lost_host), "{on_the_lost_host}");

        for process in [&mut apis[0], &mut workers[0], &mut world.stack.hosts[0].0] {
            process.signal(Signal::SIGKILL);
            process.wait().await?;
        }
        go.cancel();
        for sandbox in std::fs::read_dir(world.stack.path("host-1/sandboxes"))? {
            std::fs::write(sandbox?.path().join("tmp/go"), "")?;
        }

        let (mut claimed, mut lost) = (Vec::new(), 0);
        for ((job, session), socket) in sessions.iter().enumerate().zip(sockets) {
            let log = session.wait_for(1, "job.completed").await?;
            assert_ended(&log, "verified");
            assert!(log.starts_with(&socket.await?));
            assert_eq!(session.file("job.txt").await?.unwrap(), format!("{job}\n"));
            assert_eq!(
                Answer::to(session.api.preview(&session.preview_url().await?, "/job.txt")).await?.text,
                format!("{job}\n")
            );
            claimed.extend(log.all("model.call", "requestHash").iter().map(|hash| hash.as_str().unwrap().to_owned()));
            lost += log.all("system.notice", "code").iter().filter(|code| **code == "sandbox_lost").count();
        }
        assert_eq!(lost, on_the_lost_host);
        let (commands, requests): (Vec<_>, Vec<_>) =
            world.model.received().into_iter().partition(|sent| sent.path.starts_with("/effect/"));
        assert_eq!(commands.iter().map(|command| &command.path).collect::<BTreeSet<_>>().len(), commands.len());
        for request in requests {
            let claim = claimed.iter().position(|hash| *hash == hex::encode(Sha256::digest(&request.bytes)));
            claimed.swap_remove(claim.expect("a request was sent more often than it was claimed"));
        }

        let session = &sessions[0];
        assert_eq!((session.ask("/close").await?, session.ask("/open").await?), (204, 202));
        assert_eq!(Answer::to(session.api.preview(&session.preview_url().await?, "/job.txt")).await?.text, "0\n");
        assert!(
            ["api-0", "api-1", "worker-0", "worker-1"].iter().all(|role| !world
                .stack
                .path(role)
                .join("objects")
                .exists())
        );
        let no_bucket = world.stack.command(&["worker"]).env("AWS_SECRET_ACCESS_KEY", "wrong").output()?;
        assert_exit(&no_bucket, 1, "SIESTA_STORE_URL");
        Ok(())
    };
    let world = World::run(stack, model, test).await?;
    drop((workers, apis));
    drop(world);
    Ok(())
}
