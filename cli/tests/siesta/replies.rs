//! What a job does with each kind of reply, good or broken.

use crate::harness::*;

fn roles(request: &Value) -> String {
    request["messages"].as_array().unwrap().iter().map(|message| &message["role"].as_str().unwrap()[..1]).collect()
}

fn repeated(reply: Reply, times: usize) -> Vec<Reply> {
    vec![reply; times]
}

#[tokio::test]
async fn done_with_no_file_changed_is_unverified_and_says_so() -> Result<()> {
    with_up(&[], async |world| {
        let before = world.commit().await?;
        let log = world.hears([Reply::done()]).await?;
        assert_ended(&log, "unverified");
        assert_notice(&log, "nothing_changed");
        assert!(log.of("verification.started").is_empty());
        assert_eq!(log.all("turn.completed", "usage")[0]["inputTokens"], 1000);
        assert_eq!(world.commit().await?, before);
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_call_that_was_cut_short_is_never_run() -> Result<()> {
    with_up(&[], async |world| {
        let function = json!({"name": "run_command", "arguments": "{\"command\": \"touch ran\""});
        let half = Part::delta(json!({"tool_calls": [{"index": 0, "id": "a", "function": function}]}));
        let out_of_room = Part::frame(json!({"choices": [{"delta": {}, "finish_reason": "length"}]}));
        let endings = [vec![], vec![Part::HangUp], vec![out_of_room], vec![]];
        let log = world.hears(endings.map(|ending| Reply::Stream([vec![half.clone()], ending].concat()))).await?;
        assert_turn_failed(&log, "model_unavailable", "4 calls in a row");
        assert!(log.of("tool.call").is_empty());
        assert_has(&world.last_request(), "smaller parts");
        assert_lacks(&world.last_request(), "touch ran");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_wrong_call_is_explained_to_the_model() -> Result<()> {
    with_up(&[], async |world| {
        let log = world
            .does(&[
                ("delete everything!", json!({})),
                ("read_file", json!({"file": "a"})),
                ("read_file", json!({"path": 7})),
                ("read_file", json!(["a"])),
            ])
            .await?;
        assert_ended(&log, "unverified");
        let told = world.last_request();
        ["The tools are", "unknown field `file`", "path: invalid type", "JSON object"]
            .iter()
            .for_each(|part| assert_has(&told, part));
        assert_eq!(roles(&world.requests()[1]), "suatttt");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn an_empty_reply_is_never_sent_back() -> Result<()> {
    with_up(&[], async |world| {
        let nothing = Reply::Stream(vec![Part::Bytes("data: [DONE]\n\n".into())]);
        let log = world.hears([Reply::chat("", &[]), Reply::chat(" \n", &[]), nothing.clone(), nothing]).await?;
        assert_turn_failed(&log, "model_unavailable", "empty");
        assert_eq!(world.requests().iter().map(roles).collect::<Vec<_>>(), ["su", "suu", "suuu", "suuuu"]);
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_passing_failure_gets_three_new_logged_calls_and_a_lasting_one_none() -> Result<()> {
    with_up(&[("SIESTA_MODEL_KEY", "sk-very-secret"), ("SIESTA_MODEL_IDLE_SECONDS", "3")], async |world| {
        let stalled = Reply::chat("Half a th", &[]).interrupted_by(Part::Hold(CancellationToken::new()));
        let log = world.hears([stalled, Reply::error(429, "slow"), Reply::error(529, "busy"), Reply::done()]).await?;
        assert_ended(&log, "unverified");
        assert_eq!(log.all("model.result", "ok"), [false, false, false, true]);
        assert_lacks(&world.last_request(), "Half a th");

        let log = world.hears(repeated(Reply::chat("Half a th", &[]).interrupted_by(Part::HangUp), 4)).await?;
        assert_turn_failed(&log, "model_unavailable", "4 calls in a row");

        let log = world.hears([Reply::error(401, "Incorrect key sk-very-secret")]).await?;
        assert_turn_failed(&log, "model_unavailable", "did not accept the key");
        let whole = world.session.log().await?;
        assert_eq!((whole.of("model.call").len(), world.requests().len()), (9, 9));
        assert_lacks(&format!("{}{}", json!(*whole), world.stack.logs()), "sk-very-secret");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_request_that_the_provider_finds_too_long_is_trimmed_between_whole_steps() -> Result<()> {
    with_up(&[], async |world| {
        let bulky = |letter| Reply::calls(&[run(&format!("head -c 9000 /dev/zero | tr '\\0' {letter}"))]);
        let too_long = Reply::error(400, "This model's maximum context length is 8192 tokens");
        let log = world.hears([bulky('a'), bulky('b'), bulky('c'), too_long, Reply::done()]).await?;
        assert_ended(&log, "unverified");
        let requests = world.requests();
        assert!(requests[4].to_string().len() < requests[3].to_string().len() * 3 / 4);
        assert!(roles(&requests[4]).trim_start_matches(['s', 'u']).replace("at", "").is_empty());
        assert_has(&world.last_request(), &"c".repeat(9000));

        let next = world.hears([Reply::done()]).await?;
        assert_eq!(next.all("model.call", "tokenLimit")[0], log.all("model.call", "tokenLimit")[0]);
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_model_that_cannot_call_tools_is_named_as_the_cause() -> Result<()> {
    with_up(&[], async |world| {
        let printed = Reply::chat(r#"{"name": "write_file", "arguments": {"path": "a", "content": "b"}}"#, &[]);
        for reply in [printed, Reply::error(400, "library/tiny does not support tools")] {
            assert_turn_failed(&world.hears([reply]).await?, "model_unavailable", "Choose a model with tool support");
        }
        Ok(())
    })
    .await
}

#[tokio::test]
async fn the_same_failing_call_is_stopped() -> Result<()> {
    with_up(&[], async |world| {
        let log = world.hears(repeated(Reply::calls(&[run("false")]), 20)).await?;
        assert_turn_failed(&log, "budget_exceeded", "same failing tool call");
        assert_eq!(world.requests().len(), 5);
        assert_has(&world.last_request(), "Try another way");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn each_budget_stops_the_next_call() -> Result<()> {
    // A scripted reply counts 1,100 tokens.
    let budgets: [(Settings, _); 3] = [
        (&[("SIESTA_MAX_STEPS", "2")], "SIESTA_MAX_STEPS"),
        (&[("SIESTA_MAX_TURN_TOKENS", "2000")], "SIESTA_MAX_TURN_TOKENS"),
        (&[("SIESTA_MODEL_PRICE", "0/1000"), ("SIESTA_MAX_JOB_USD", "0.4")], "SIESTA_MAX_JOB_USD"),
    ];
    for (settings, named) in budgets {
        with_up(settings, async |world| {
            let log = world.hears(repeated(Reply::calls(&[run("true")]), 5)).await?;
            assert_turn_failed(&log, "budget_exceeded", named);
            assert_eq!((world.requests().len(), log.of("tool.result").len()), (2, 2));
            Ok(())
        })
        .await?;
    }
    with_up(&[("SIESTA_CONTEXT_TOKENS", "5000")], async |world| {
        assert_turn_failed(&world.session.job(&"word ".repeat(9000)).await?, "budget_exceeded", "CONTEXT_TOKENS");
        assert!(world.requests().is_empty());
        assert_ended(&world.hears([Reply::done()]).await?, "unverified");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn the_fallback_takes_over_after_a_refusal() -> Result<()> {
    with_up(&[("SIESTA_FALLBACK_MODEL", "compatible/second")], async |world| {
        let refusal = Reply::frames([json!({"choices": [{"delta": {"refusal": "No."}, "finish_reason": "stop"}]})]);
        let log = world.hears([refusal.clone(), Reply::calls(&[run("true")]), Reply::done()]).await?;
        assert_ended(&log, "unverified");
        assert_notice(&log, "fallback_model");
        assert_turn_failed(&world.hears(repeated(refusal, 2)).await?, "refusal", "declined");
        let asked: Vec<_> = world.requests().iter().map(|request| request["model"].clone()).collect();
        assert_eq!(asked, ["scripted", "second", "second", "scripted", "second"]);
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_request_repeats_the_one_before_until_old_tool_traffic_is_emptied() -> Result<()> {
    with_up(&[], async |world| {
        let argument = format!("echo first-$((6*7)) #{}", "x".repeat(400));
        world.hears([Reply::chat("My plan.", &[run(&argument)]), Reply::calls(&[run("true")]), Reply::done()]).await?;
        for pair in world.model.received().windows(2) {
            assert!(pair[1].bytes.starts_with(pair[0].bytes.strip_suffix(b"]}").unwrap()));
        }
        world.hears([Reply::done()]).await?;
        assert_has(&world.last_request(), "first-42");
        world.hears([Reply::done()]).await?;
        let oldest = world.last_request();
        ["first-42", "xxxx"].iter().for_each(|part| assert_lacks(&oldest, part));
        ["My plan.", "run_command"].iter().for_each(|part| assert_has(&oldest, part));
        assert_eq!(world.session.log().await?.of("context.configured").len(), 1);
        Ok(())
    })
    .await
}
