//! Whose key a job uses, and how much one user may take.

use crate::{harness::*, temporal::payloads};

const OPERATORS_KEY: &str = "sk-of-the-operator";
const USERS_KEY: &str = "sk-of-the-user-alone";
/// A scripted call costs $1.10, and none starts with under $2.82 left, the price of the shortest reply.
const PAID: Settings = &[
    INVITE,
    ("SIESTA_MODEL", "openrouter/shared"),
    ("SIESTA_MODEL_KEY", OPERATORS_KEY),
    ("SIESTA_MODEL_PRICE", "0/11000"),
    ("SIESTA_ALLOWANCE_USD", "4"),
    ("SIESTA_LOG", "siesta=trace,info"),
];

fn last_key(world: &World) -> String {
    world.model.received().last().unwrap().headers["authorization"].to_str().unwrap().replace("Bearer ", "")
}

#[tokio::test]
async fn the_operator_pays_only_for_shared_models_and_only_up_to_the_allowance() -> Result<()> {
    with_up(PAID, async |world| {
        let user = world.stack.api.invite("one@example.test").await?;
        let session = user.create_project().await?;
        for model in ["openrouter/dearer", "ollama/any"] {
            assert_problem(
                &session.post("/turns", json!({"message": "a", "model": model})).await?,
                403,
                "model_not_shared",
                model,
            );
            assert_eq!(user.post("/api/models", json!({"model": model})).await?.status, 403);
        }
        assert_eq!(user.post("/api/models", json!({"model": "ollama/any", "key": "any"})).await?.status, 403);
        assert_eq!(user.post("/api/models", json!({"model": "openrouter/shared"})).await?.status, 400);
        let own_address = json!({"model": "openrouter/a", "key": USERS_KEY, "url": world.model.url});
        assert_problem(&user.post("/api/models", own_address).await?, 403, "operator_only", "address");
        assert!(world.model.received().is_empty());

        world.model.will(vec![Reply::calls(&[run("true")]); 2]);
        let log = session.job("Go on and on").await?;
        assert_turn_failed(&log, "budget_exceeded", "$2.20 of this month's $4.00");
        assert_eq!(
            (log.last_text("user.message", "payer"), &*last_key(world), world.requests().len()),
            ("operator", OPERATORS_KEY, 2)
        );

        session.post("/branch", json!({"seq": log.last().unwrap()["seq"]})).await?.ok()?;
        user.call(Method::DELETE, &format!("/api/projects/{}", session.project), json!({})).await?.ok()?;
        let (session, me) = (user.create_project().await?, user.get("/api/me").await?.json);
        assert_eq!(me["allowanceSpentUsd"], 2.2);
        let account = format!("/api/admin/users/{}", me["userId"].as_str().unwrap());
        world.stack.api.call(Method::PATCH, &account, json!({"allowanceUsd": 2})).await?.ok()?;
        assert_problem(
            &session.post("/turns", json!({"message": "More"})).await?,
            402,
            "allowance_spent",
            "$2.20 of this month's $2.00",
        );
        world.stack.api.call(Method::PATCH, &account, json!({"allowanceUsd": 6})).await?.ok()?;
        world.model.will([Reply::done()]);
        assert_ended(&session.job("More").await?, "unverified");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn jobs_that_run_together_cannot_pass_an_allowance_together() -> Result<()> {
    with_up(PAID, async |world| {
        let user = world.stack.api.invite("one@example.test").await?;
        let (first, second) = (user.create_project().await?, user.create_project().await?);
        let hold = CancellationToken::new();
        world.model.will([Reply::done().interrupted_by(Part::Hold(hold.clone())), Reply::done()]);
        first.send("One").await?;
        until("the first call", || world.requests().len() == 1).await?;
        let job = second.send("Two").await?;
        let is_held_back = || world.stack.logs().contains("hold what is left");
        until("the second job's try", || is_held_back() || world.requests().len() == 2).await?;
        assert_eq!(world.requests().len(), 1, "each reply may cost the whole $4");

        hold.cancel();
        assert_ended(&second.finish(&job).await?, "unverified");
        // What the first call's $1.10 has left pays for this many tokens.
        assert_eq!(world.requests()[1]["max_tokens"], 263);
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_made_up_key_buys_nothing_at_a_gateway_that_needs_none() -> Result<()> {
    with_up(&[INVITE, ("SIESTA_MODEL", "openrouter/unpriced")], async |world| {
        let user = world.stack.api.invite("one@example.test").await?;
        for model in ["openrouter/dearer", "openrouter/unpriced"] {
            let saved = user.post("/api/models", json!({"model": model, "key": "made-up"})).await?;
            assert_problem(&saved, 403, "model_not_shared", model);
        }
        assert!(world.model.received().is_empty());
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_users_key_is_used_for_their_job_alone_and_appears_nowhere() -> Result<()> {
    with_up(PAID, async |world| {
        let user = world.stack.api.invite("one@example.test").await?;
        world.model.will([Reply::calls(&[("ready", json!({}))])]);
        user.post("/api/models", json!({"model": "openrouter/shared", "key": USERS_KEY})).await?.ok()?;
        let session = user.create_project().await?;
        let look = run("env; cat /proc/[0-9]*/environ; grep -rs sk-of /tmp /home /siesta/*.pem; true");
        world.model.will([Reply::calls(&[look]), Reply::error(401, &format!("{USERS_KEY} is wrong"))]);
        let log = session.job("Look around").await?;
        assert_eq!((log.last_text("user.message", "payer"), &*last_key(world)), ("user", USERS_KEY));
        assert_eq!(user.get("/api/me").await?.json["allowanceSpentUsd"], 0.0);
        world.hears([Reply::done()]).await?;
        assert_eq!(last_key(world), OPERATORS_KEY);

        let workflow = format!("job-{}", log.last_text("job.completed", "jobId"));
        let history =
            world.stack.temporal().await?(&["workflow", "show", "-o", "json", "-w", &workflow]).output().await?;
        let history = payloads(&serde_json::from_slice(&history.stdout)?);
        assert_has(&history, "call_model");
        for place in [json!(*log).to_string(), history, world.stack.server.as_ref().unwrap().output()] {
            assert_lacks(&place, "sk-of-the");
        }

        let hold = CancellationToken::new();
        world.model.will([Reply::calls(&[run("true")]).interrupted_by(Part::Hold(hold.clone()))]);
        let job = session.send("Go on").await?;
        until("the call", || world.model.open_streams() > 0).await?;
        user.call(Method::DELETE, "/api/models?model=openrouter/shared", json!({})).await?.ok()?;
        hold.cancel();
        assert_turn_failed(&session.finish(&job).await?, "model_unavailable", "removed");
        assert_eq!(last_key(world), USERS_KEY);
        Ok(())
    })
    .await
}

#[tokio::test]
async fn one_busy_user_meets_the_same_limits_at_every_api_and_starves_nobody() -> Result<()> {
    with_roles(&[INVITE, ("SIESTA_MAX_SANDBOXES", "2"), ("SIESTA_USER_JOBS_PER_HOUR", "3")], async |world| {
        let (_process, second) = world.second_api().await?;
        let (busy, other) =
            (world.stack.api.invite("busy@example.test").await?, second.invite("other@example.test").await?);
        let mut sessions = Vec::new();
        for url in [&busy.url, &second.url].repeat(3) {
            sessions.push(Api { url: url.clone(), ..busy.clone() }.create_project().await?);
        }
        let hold = CancellationToken::new();
        world.model.will([Reply::done().interrupted_by(Part::Hold(hold.clone()))]);
        let send = |session| Session::post(session, "/turns", json!({"message": "Work"}));
        let answers = futures_util::future::try_join_all(sessions.iter().map(send)).await?;
        let working = answers.iter().position(|answer| answer.status == 202).unwrap();
        for refused in answers.iter().enumerate().filter(|(index, _)| *index != working).map(|(_, answer)| answer) {
            assert_problem(refused, 429, "too_many_sandboxes", "is 1");
            assert!(refused.headers.contains_key("retry-after"));
        }
        let (working, waiting) = (&sessions[working], &sessions[(working + 1) % 6]);
        assert_eq!(waiting.ask("/open").await?, 429);

        until("the call", || world.model.open_streams() > 0).await?;
        world.model.will(vec![Reply::done(); 3]);
        assert_ended(&other.create_project().await?.job("Mine").await?, "unverified");
        let queued = working.send("Queued").await?;
        hold.cancel();
        working.finish(&queued).await?;

        assert_ended(&waiting.job("Takes the idle one's place").await?, "unverified");
        assert!(working.get("").await?.json["previewUrl"].is_null());
        let refused = send(working).await?;
        assert_problem(&refused, 429, "rate_limited", "this hour");
        assert!(refused.headers["retry-after"].to_str()?.parse::<u32>()? > 60);
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_model_that_the_operator_saved_is_theirs_alone_until_they_share_it() -> Result<()> {
    with_up(&[INVITE], async |world| {
        let (operator, user) = (&world.stack.api, world.stack.api.invite("one@example.test").await?);
        let (model, price) = ("compatible/saved", json!({"input": 0, "output": 1000}));
        world.model.will([Reply::calls(&[("ready", json!({}))])]);
        let new = json!({"model": model, "url": world.model.url, "key": OPERATORS_KEY, "price": price});
        operator.post("/api/models", new).await?.ok()?;
        let share =
            |shared| operator.call(Method::PUT, "/api/models/shared", json!({"model": model, "shared": shared}));
        let (session, message) = (user.create_project().await?, json!({"message": "Go", "model": model}));
        assert_problem(&session.post("/turns", message.clone()).await?, 403, "model_not_shared", model);

        assert_eq!(share(true).await?.ok()?["models"][0]["shared"], true);
        let offered = user.get("/api/models").await?;
        assert_has(&offered.text, model);
        assert_lacks(&offered.text, &world.model.url);
        assert_lacks(&offered.text, "…ator");
        world.model.will([Reply::done()]);
        let job = session.post("/turns", message.clone()).await?.ok()?;
        let log = session.finish(job["jobId"].as_str().unwrap()).await?;
        assert_eq!((log.last_text("model.call", "payer"), &*last_key(world)), ("operator", OPERATORS_KEY));
        assert_eq!(user.get("/api/me").await?.json["allowanceSpentUsd"], 0.1);

        share(false).await?.ok()?;
        assert_problem(&session.post("/turns", message).await?, 403, "model_not_shared", model);
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_refused_key_or_a_spent_cap_holds_the_queue_up_until_it_is_mended() -> Result<()> {
    with_up(&[("SIESTA_MODEL_PRICE", "0/1000")], async |world| {
        let session = &world.session;
        let (first, hold) = world.held_in_model_call(Reply::calls(&[run("true")])).await?;
        let queued = [session.send("Second").await?, session.send("Third").await?];
        world.model.will([Reply::error(401, "That key is wrong")]);
        hold.cancel();
        assert_notice(&session.wait_for(1, "job.paused").await?, "key_blocks_queue");

        let project = format!("/api/projects/{}", session.project);
        let cap = |usd: Value| world.stack.api.call(Method::PATCH, &project, json!({"projectCapUsd": usd}));
        cap(json!(0.1)).await?.ok()?;
        assert_eq!(session.ask("/open").await?, 202);
        let log = session.wait_for(2, "job.paused").await?;
        assert_notice(&log, "limit_blocks_queue");
        assert_eq!((log.last_text("job.paused", "reason"), log.of("job.started").len()), ("blocked", 1));

        cap(Value::Null).await?.ok()?;
        world.model.will(vec![Reply::done(); 3]);
        assert_eq!(session.ask("/open").await?, 202);
        for job in [&first, &queued[0], &queued[1]] {
            assert_ended(&session.finish(job).await?, "unverified");
        }
        assert_eq!((world.requests().len(), session.log().await?.of("turn.failed").len()), (5, 0));

        let (own_fault, hold) = world.held_in_model_call(Reply::calls(&[run("true")])).await?;
        let next = session.send("Next").await?;
        world.model.will([Reply::error(404, "No such thing"), Reply::done()]);
        hold.cancel();
        assert_turn_failed(&session.finish(&own_fault).await?, "model_unavailable", "No such thing");
        assert_ended(&session.finish(&next).await?, "unverified");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_project_that_was_left_makes_room_for_the_next_at_once() -> Result<()> {
    with_up(&[INVITE, ("SIESTA_MAX_SANDBOXES", "2")], async |world| {
        let user = world.stack.api.invite("one@example.test").await?;
        let (left, next) = (user.create_project().await?, user.create_project().await?);
        world.model.will([Reply::done()]);
        left.job("Start").await?;
        let database = world.database().await?;
        let watch = "SELECT watched_until::text FROM sessions WHERE watched_until > now()";
        let watched_until =
            || async { sqlx::query_scalar::<_, String>(watch).fetch_optional(&database).await.unwrap() };
        let mut socket = left.socket(0).await?;
        socket.send(json!({"type": "presence"})).await?;
        let until = eventually("the presence", watched_until).await?;
        assert_eq!(next.ask("/open").await?, 429);

        drop(socket);
        eventually("room", || async { (next.ask("/open").await.ok()? == 202).then_some(()) }).await?;
        let ran_out = sqlx::query_scalar::<_, bool>("SELECT bool_or(watched_until = $1::timestamptz) FROM sessions");
        assert!(!ran_out.bind(until).fetch_one(&database).await?, "the watch was ended, and did not just run out");
        Ok(())
    })
    .await
}
