//! Starting, stopping, and the command line.

use std::os::unix::fs::MetadataExt;

use siesta_agent::models::demo;

use crate::harness::*;

#[tokio::test]
async fn with_no_model_the_demo_is_offered_and_ends_verified() -> Result<()> {
    let mut stack = Stack::new(binary(), &[])?;
    stack.start_up().await?;
    assert_has(&stack.logs(), demo::PROMPT);
    assert_exit(&stack.run(&["build", "A chess clock"]).await?, 1, "SIESTA_MODEL=");
    assert!(stack.api.sessions().await?.is_empty());

    let built = stack.run(&["build", "--json", demo::PROMPT]).await?;
    assert_exit(&built, 0, "[Scripted]");
    let result: Value = serde_json::from_slice(&built.stdout)?;
    assert_eq!((&result["outcome"], &result["repairs"]), (&json!("verified"), &json!(1)));
    let session = stack.api.session_of(&result);
    let log = session.log().await?;
    assert_notice(&log, "scripted");
    assert_eq!(failed_checks(&log), ["e2e", ""]);
    assert!(verdicts(&log)[1].ends_with("render:passed e2e:passed"));
    assert_eq!(Answer::to(stack.api.preview(result["previewUrl"].as_str().unwrap(), "/")).await?.status, 200);
    assert_exit(&stack.run(&["up", "--port", "0"]).await?, 1, "already running");
    assert_exit(&stack.run(&["doctor"]).await?, 0, "server: ready at http://");

    stack.stop_up().await?;
    assert_exit(&stack.run(&["doctor"]).await?, 0, "server: none is running");
    assert_exit(&stack.run(&["ls"]).await?, 1, "siesta up");
    stack.start_up().await?;
    assert!(session.log().await?.starts_with(&log));
    assert_exit(&stack.run(&["ls"]).await?, 0, "verified    put away");
    assert_exit(&stack.run(&["open", &session.id]).await?, 0, result["previewUrl"].as_str().unwrap());
    stack.stop_up().await
}

#[tokio::test]
async fn the_client_reports_each_ending_and_keeps_a_models_text_from_the_terminal() -> Result<()> {
    with_up(&[], async |world| {
        let (stack, id) = (&world.stack, &*world.session.id);
        world.model.will([Reply::chat("Plain\x1b]0;title\x07\x1b[2J text", &[]), Reply::error(401, "Revoked")]);
        let built = stack.run(&["build", "--session", id, "Chat"]).await?;
        assert_exit(&built, 0, "ended unverified");
        assert!(!built.stdout.contains(&0x1b));
        let failed = stack.run(&["build", "--session", id, "Fail"]).await?;
        assert_exit(&failed, 1, "Revoked");
        assert_eq!(String::from_utf8(failed.stdout)?.matches("Revoked").count(), 1);

        world.model.will([Reply::done().interrupted_by(Part::Hold(CancellationToken::new()))]);
        assert_exit(&stack.run(&["build", "--detach", "--session", id, "Wait"]).await?, 0, "siesta watch");
        assert_exit(&stack.run(&["cancel", id]).await?, 0, "being stopped");
        assert_exit(&stack.run(&["watch", id]).await?, 1, "ended abandoned");
        assert_exit(&stack.run(&["build", ""]).await?, 1, "empty");
        assert_exit(&stack.command(&["ls"]).env("SIESTA_TOKEN", "wrong").output()?, 1, "not this server's");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_taken_port_or_a_bad_setting_is_named_before_anything_starts() -> Result<()> {
    let stack = Stack::new(binary(), &[])?;
    let taken = std::net::TcpListener::bind("127.0.0.1:0")?;
    let port = taken.local_addr()?.port().to_string();
    assert_exit(&stack.run(&["up", "--port", &port]).await?, 1, &format!("port {port} is already in use"));
    for (name, value) in [
        ("SIESTA_MODEL", "gpt"),
        ("SIESTA_MODEL", "anthropic/no-key-is-set"),
        ("SIESTA_MODEL_URL", "localhost"),
        ("SIESTA_MODEL_PRICE", "2/10"),
        ("SIESTA_IDLE_SECONDS", "soon"),
        ("SIESTA_SWEEP_SECONDS", "0"),
        ("SIESTA_UNATTENDED_RETRIES", "-1"),
        ("SIESTA_DATABASE_URL", "mysql://localhost"),
        ("SIESTA_STORE_URL", "/a/path"),
        ("SIESTA_SIGNUP", "ajar"),
        ("SIESTA_SHARED_MODELS", "openai/no-key-is-set=1/2"),
        ("SIESTA_OIDC_ISSUER", "http://127.0.0.1:1"),
        ("SIESTA_PUBLIC_URL", "https://example.invalid/siesta"),
        ("SIESTA_PREVIEW_URL", "http://127.0.0.1"),
        ("SIESTA_PREVIEW_PORTS", "7919-7900"),
        ("SIESTA_LOG_FORMAT", "xml"),
        ("SIESTA_ALLOW_HOSTS", "*.example.invalid"),
        ("SIESTA_CHROMIUM", "/no/such/browser"),
    ] {
        for command in [&["up", "--port", &port][..], &["doctor"]] {
            assert_exit(&stack.command(command).env(name, value).output()?, 1, name);
        }
    }
    assert_exit(&stack.run(&["worker"]).await?, 1, "SIESTA_DATABASE_URL");
    assert!(!stack.data().exists());
    assert_exit(&stack.run(&["setup"]).await?, 0, "bin");
    assert_exit(&stack.run(&["doctor"]).await?, 0, "user namespaces work");
    Ok(())
}

#[tokio::test]
async fn a_job_outlives_ctrl_c_and_kill_with_its_work_in_progress() -> Result<()> {
    with_embedded_up(&[NO_BROWSER, ("SIESTA_DRAIN_SECONDS", "0")], async |world| {
        let holds = [CancellationToken::new(), CancellationToken::new()];
        world.model.will([
            Reply::calls(&[run(DROP_PACKAGES), write("early.txt", "kept")]),
            Reply::calls(&[run("true")]).interrupted_by(Part::Hold(holds[0].clone())),
            Reply::done().interrupted_by(Part::Hold(holds[1].clone())),
        ]);
        let job = world.session.send("Do it").await?;
        until("the second call", || world.requests().len() == 2).await?;
        // Only the call host stays.
        let left = world.stack.stop_up().await.unwrap_err().to_string();
        assert_eq!((left.matches("Pid(").count(), world.stack.call_hosts().len()), (1, 1), "{left}");
        assert_has(&world.stack.logs(), "Siesta has stopped");
        holds[0].cancel();

        world.stack.start_up().await?;
        until("the third call", || world.requests().len() == 3).await?;
        world.stack.server.as_mut().unwrap().signal(nix::sys::signal::Signal::SIGKILL);
        let services = [world.stack.data().join("postgres"), world.stack.data().join("temporal.db")];
        until("the services' end", || {
            services.iter().all(|path| siesta_testkit::processes_mentioning(path).is_empty())
        })
        .await?;
        holds[1].cancel();

        world.stack.start_up().await?;
        assert_ended(&world.session.finish(&job).await?, "verified");
        assert_eq!(world.requests().len(), 3);
        assert_eq!(world.session.file("early.txt").await?.unwrap(), "kept");
        Ok(())
    })
    .await
}

#[test]
fn a_reader_that_has_had_enough_causes_no_panic() -> Result<()> {
    let (reader, writer) = std::io::pipe()?;
    drop(reader);
    let output = std::process::Command::new(binary()).args(["completions", "bash"]).stdout(writer).output()?;
    assert_eq!((output.status.code(), &*String::from_utf8(output.stderr)?), (Some(0), ""));
    Ok(())
}

#[tokio::test]
async fn the_token_is_kept_out_of_the_journal_and_printed_anywhere_else() -> Result<()> {
    let (stack, _model) = stack_with_model(&[]).await?;
    let journal = std::fs::File::create(stack.path("journal"))?.metadata()?;
    for (output, has_token) in [("journal", false), ("elsewhere", true)] {
        let mut command = stack.command(&["up", "--no-open", "--port", "0"]);
        command.env("JOURNAL_STREAM", format!("{}:{}", journal.dev(), journal.ino()));
        let mut up = siesta_testkit::Process::spawn(&mut command, stack.path(output))?;
        up.wait_for_output("Temporal UI").await?;
        assert_eq!(up.output().contains(&stack.api.token), has_token, "{output}");
        up.signal(nix::sys::signal::Signal::SIGTERM);
        up.wait().await?;
    }
    Ok(())
}
