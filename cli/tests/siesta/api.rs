//! The HTTP API and the socket.

use crate::harness::*;

/// As Python's client does, it reads nothing until it has sent everything.
async fn send_whole(api: &Api, path: &str, bytes: usize) -> Result<String> {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    let address = api.url.trim_start_matches("http://").trim_end_matches('/');
    let mut connection = tokio::net::TcpStream::connect(address).await?;
    let head = format!(
        "POST {path} HTTP/1.1\r\nHost: {address}\r\nAuthorization: Bearer {}\r\nContent-Length: {bytes}\r\n\r\n",
        api.token
    );
    connection.write_all(&[head.as_bytes(), &vec![b' '; bytes]].concat()).await?;
    let mut status = [0; 12];
    connection.read_exact(&mut status).await?;
    Ok(String::from_utf8_lossy(&status).into())
}

#[tokio::test]
async fn bad_input_is_named_and_leaves_nothing_behind() -> Result<()> {
    with_up(&[], async |world| {
        let (api, turns) = (&world.stack.api, world.session.path("/turns"));
        for path in [&turns, &world.session.path("/images?name=a.png")] {
            assert_eq!(send_whole(api, path, 40 << 20).await?, "HTTP/1.1 413");
        }
        let long = |bytes| json!({"message": "x".repeat(bytes)}).to_string();
        for (body, status, code, detail) in [
            (r#"{"message": " \n"}"#, 400, "empty_message", "empty"),
            (&long(65_537), 413, "too_large", "65536"),
            (&long(600_000), 413, "too_large", "65536"),
            (r#"{"message": "#, 400, "invalid_json", "line 1"),
            (r#"{"message": 7}"#, 400, "invalid_json", "message"),
            (r#"{"message": "a", "modle": "b"}"#, 400, "invalid_json", "modle"),
            ("", 400, "invalid_json", "message"),
            (r#"{"message": "a", "model": "gpt"}"#, 400, "unknown_model", "provider/name"),
            (r#"{"message": "a", "model": "anthropic/x"}"#, 400, "model_not_set_up", "ANTHROPIC_API_KEY"),
            (r#"{"message": "a", "model": "demo/scripted"}"#, 400, "demo_only", "scripted"),
        ] {
            let answer = Answer::to(api.request(Method::POST, &turns).body(body.to_owned())).await?;
            assert_problem(&answer, status, code, detail);
        }
        assert_problem(&world.session.get("/events?after=-1").await?, 400, "invalid_query", "after");
        assert_problem(&world.session.get("/file?path=a&commit=HEAD").await?, 400, "invalid_query", "40 hex");
        for path in ["nothing", "src", "", "..%2Fsecret", "%2Fetc%2Fpasswd", "a%00b"] {
            assert_problem(&world.session.get(&format!("/file?path={path}")).await?, 404, "not_found", "file");
        }
        assert_problem(&api.get("/api/sessions/not-an-id/events").await?, 404, "not_found", "session");
        assert_problem(&api.post("/api/projects", json!({"name": "a\0b"})).await?, 400, "invalid_name", "one line");
        assert!(world.session.log().await?.is_empty() && world.requests().is_empty());
        assert_eq!(api.sessions().await?.len(), 1);

        let odd = "'); DROP TABLE events; --\r\n<b>\0é😀 $(id)";
        world.model.will_do(&[run(DROP_CHECKS)]);
        let saved_on_windows = format!("\u{feff}{}\r\n", json!({"message": odd}));
        let accepted = Answer::to(api.request(Method::POST, &turns).body(saved_on_windows)).await?.ok()?;
        let log = world.session.finish(accepted["jobId"].as_str().unwrap()).await?;
        assert_ended(&log, "verified");
        assert_eq!(
            (log.last_text("user.message", "text"), &world.requests()[0]["messages"][1]["content"]),
            (odd, &json!(odd))
        );
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_message_is_logged_once_and_before_any_worker_acts() -> Result<()> {
    with_roles(&[], async |world| {
        world.stack.kill_workers().await?;
        let send = |message: &str| {
            let request = world.stack.api.request(Method::POST, &world.session.path("/turns"));
            Answer::to(request.header("idempotency-key", "one").json(&json!({"message": message})))
        };
        let answers = futures_util::future::try_join_all([(); 8].map(|()| send("Once"))).await?;
        assert!(answers.iter().all(|answer| answer.status == 202 && answer.json == answers[0].json));
        assert_eq!(answers[0].json["seq"], 1);
        assert_problem(&send("Other").await?, 409, "idempotency_conflict", "Idempotency-Key");
        assert_eq!((world.session.log().await?.len(), world.stack.sandboxes().len()), (2, 0));

        world.model.will([Reply::done()]);
        world.stack.start_worker().await?;
        assert_ended(&world.session.wait_for(1, "job.completed").await?, "unverified");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_message_sent_during_a_job_waits_outside_its_context() -> Result<()> {
    with_up(&[], async |world| {
        let (_, release) = world.held_in_model_call(Reply::calls(&[run("true")])).await?;
        let second = world.session.send("The second thing").await?;
        let project = format!("/api/projects/{}", world.session.project);
        assert_eq!(world.session.ask("/close").await?, 409);
        assert_problem(&Answer::to(world.stack.api.request(Method::DELETE, &project)).await?, 409, "busy", "running");
        world.model.will([Reply::done(), Reply::done()]);
        release.cancel();

        let log = world.session.finish(&second).await?;
        assert_eq!(log[1]["type"], "job.queued");
        let first_end = log.iter().position(|event| event["type"] == "job.completed").unwrap();
        assert_eq!(log[first_end + 1]["type"], "job.started");
        let mentions: Vec<_> = world.requests().iter().map(|sent| sent.to_string().contains("second thing")).collect();
        assert_eq!(mentions, [false, false, true]);
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_socket_replays_from_any_seq_and_then_follows() -> Result<()> {
    with_up(&[], async |world| {
        let (job, release) = world.held_in_model_call(Reply::chat("Streamed", &[])).await?;
        let head = world.session.wait_for(1, "agent.message").await?.len();
        let mut sockets = Vec::new();
        for after in 0..=head {
            let (mut socket, mut seen) = (world.session.socket(after).await?, Vec::new());
            while let Some(frame) = socket.next().await.filter(|frame| frame["type"] != "ready") {
                seen.push(frame["event"].clone());
            }
            assert!(after + seen.len() >= head, "ready came before it had caught up");
            sockets.push((after, socket, seen));
        }
        release.cancel();
        let log = world.session.finish(&job).await?;
        for (after, mut socket, mut seen) in sockets {
            while after + seen.len() < log.len() {
                seen.push(socket.next().await.unwrap()["event"].clone());
            }
            assert_eq!(seen, log[after..]);
        }
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_key_is_checked_with_a_tool_call_and_stored_encrypted() -> Result<()> {
    with_up(&[], async |world| {
        let (api, key) = (&world.stack.api, "sk-pasted-by-the-owner-4711");
        let new = json!({"model": "openrouter/a/b", "key": key, "url": world.model.url});
        world.model.will([
            Reply::error(401, "No"),
            Reply::done(),
            Reply::calls(&[("ready", json!({}))]),
            Reply::done(),
        ]);
        assert_problem(&api.post("/api/models", new.clone()).await?, 400, "model_check_failed", "key");
        assert_problem(&api.post("/api/models", new.clone()).await?, 400, "model_check_failed", "tool");
        let saved = api.post("/api/models", new).await?;
        assert_eq!(saved.json["models"][0]["keyHint"], "…4711");
        let stored: String = sqlx::query_scalar("SELECT encode(sealed_key, 'escape') FROM saved_models")
            .fetch_one(&world.database().await?)
            .await?;
        assert_lacks(&(saved.text + &stored), key);

        world.session.job("Use it").await?;
        assert_eq!(world.model.received()[3].headers["authorization"], format!("Bearer {key}"));
        Ok(())
    })
    .await
}
