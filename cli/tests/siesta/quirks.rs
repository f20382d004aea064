//! Servers that are strict about a request's form, or have a form of their own.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use axum::{Json, Router, routing::post};
use siesta_testkit::model::Received;

use crate::{harness::*, stand_ins::*};

fn messages(request: &Received) -> &[Value] {
    request.json["messages"].as_array().unwrap()
}

fn calls_in(message: &Value) -> &[Value] {
    message["tool_calls"].as_array().map_or(&[], Vec::as_slice)
}

/// A saved model whose server refuses what `objection` objects to, and otherwise says that it is done.
async fn strict(world: &World, model: &str, objection: fn(&Received) -> Option<&'static str>) -> Result<ScriptedModel> {
    let respond = move |request: &Received| objection(request).map_or_else(Reply::done, |why| Reply::error(400, why));
    let server = ScriptedModel::answering(respond).await?;
    connect(world, &server, model, json!({})).await?;
    Ok(server)
}

#[tokio::test]
async fn each_server_gets_requests_in_the_form_that_it_accepts() -> Result<()> {
    with_up(&[NO_BROWSER, ("SIESTA_MODEL_IDLE_SECONDS", "3")], async |world| {
        mistral_goes_on_after_a_stopped_command(world).await?;
        the_newer_name_of_the_limit_is_used_where_it_is_wanted(world).await?;
        content_may_be_a_list_of_parts(world).await?;
        deepseek_takes_over(world).await?;
        gemini_takes_over(world).await?;
        openai_is_asked_again_without_a_summary(world).await?;
        openai_gets_phases_back(world).await?;
        a_policy_error_is_a_refusal(world).await?;
        prose_may_quote_a_tool_call(world).await?;
        ollama_is_given_a_context_and_time(world).await?;
        a_request_that_was_read_in_part_is_noticed(world).await
    })
    .await
}

async fn mistral_goes_on_after_a_stopped_command(world: &World) -> Result<()> {
    let server = strict(world, "compatible/devstral", |request| {
        let mut ids = messages(request).iter().flat_map(calls_in).map(|call| call["id"].as_str().unwrap());
        if messages(request).windows(2).any(|pair| pair[0]["role"] == "tool" && pair[1]["role"] == "user") {
            Some("Unexpected role 'user' after role 'tool'")
        } else if ids.any(|id| id.len() != 9) {
            Some("Tool call id was call_0 but must be a-z, A-Z, 0-9, with a length of 9.")
        } else {
            None
        }
    })
    .await?;
    server.will([Reply::calls(&[run("sleep 60")])]);
    let job = send_to(world, "compatible/devstral").await?;
    world.session.wait_for(1, "tool.call").await?;
    world.session.ask("/cancel").await?;
    world.session.finish(&job).await?;

    assert_ended(&job_with(world, "compatible/devstral").await?, "unverified");
    let sent = server.received().pop().unwrap();
    let result = messages(&sent).iter().position(|message| message["role"] == "tool").unwrap();
    assert_eq!(messages(&sent)[result]["tool_call_id"], calls_in(&messages(&sent)[result - 1])[0]["id"]);
    assert_eq!(job_with(world, "compatible/devstral").await?.all("model.result", "ok"), [true], "it is remembered");
    Ok(())
}

async fn the_newer_name_of_the_limit_is_used_where_it_is_wanted(world: &World) -> Result<()> {
    const WHY: &str = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.";
    let server = ScriptedModel::answering(|request| match request.json.get("max_tokens") {
        Some(_) => Reply::error(400, WHY),
        None if request.json["tools"][0]["function"]["name"] == "ready" => look(),
        None => Reply::done(),
    })
    .await?;
    world.stack.api.post("/api/models", json!({"model": "compatible/newer", "url": server.url})).await?.ok()?;
    assert_ended(&job_with(world, "compatible/newer").await?, "unverified");
    assert_eq!(server.received().pop().unwrap().json["max_completion_tokens"], 8192);

    server.will([Reply::error(400, WHY)]);
    let log = job_with(world, "compatible/newer").await?;
    assert_turn_failed(&log, "model_unavailable", WHY);
    assert_eq!(log.of("model.call").len(), 1, "a form that was tried is not tried again");
    Ok(())
}

async fn content_may_be_a_list_of_parts(world: &World) -> Result<()> {
    let thinking = json!({"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]});
    let delta = json!({"content": [thinking, {"type": "text", "text": "In parts."}]});
    world.model.will([Reply::frames([json!({"choices": [{"delta": delta, "finish_reason": "stop"}]})])]);
    let log = job_with(world, "compatible/scripted").await?;
    assert_eq!(log.all("model.result", "text"), ["In parts."]);
    assert_eq!(log.all("agent.thinking", "text"), ["Hm."]);
    Ok(())
}

async fn takes_over(world: &World, model: &str, objection: fn(&Received) -> Option<&'static str>) -> Result<()> {
    world.model.will([look(), Reply::done()]);
    job_with(world, "compatible/scripted").await?;
    let _server = strict(world, model, objection).await?;
    let log = job_with(world, model).await?;
    assert_ended(&log, "unverified");
    assert_eq!(log.all("model.result", "ok"), [false, true]);
    Ok(())
}

async fn deepseek_takes_over(world: &World) -> Result<()> {
    takes_over(world, "compatible/deepseek", |request| {
        let lacks_it = |message: &Value| !calls_in(message).is_empty() && message["reasoning_content"].is_null();
        let why = "The `reasoning_content` in the thinking mode must be passed back to the API.";
        messages(request).iter().any(lacks_it).then_some(why)
    })
    .await
}

async fn gemini_takes_over(world: &World) -> Result<()> {
    takes_over(world, "compatible/gemini", |request| {
        let mut first_calls = messages(request).iter().filter_map(|message| calls_in(message).first());
        let lacks_it =
            |call: &Value| call["extra_content"]["google"]["thought_signature"] != "skip_thought_signature_validator";
        first_calls.any(lacks_it).then_some("Function call is missing a thought_signature in functionCall parts.")
    })
    .await
}

async fn openai_is_asked_again_without_a_summary(world: &World) -> Result<()> {
    let server = ScriptedModel::answering(|request| match request.json.pointer("/reasoning/summary") {
        Some(_) => {
            let error = json!({"message": "Your organization must be verified.", "param": "reasoning.summary"});
            Reply::Error { status: 400, headers: Vec::new(), body: json!({"error": error}) }
        }
        None => openai_outputs(&[openai_message("Done.", "final_answer")], 10),
    })
    .await?;
    connect(world, &server, "openai/gpt-6-sol", json!({"key": "a-key"})).await?;
    assert_ended(&job_with(world, "openai/gpt-6-sol").await?, "unverified");
    Ok(())
}

async fn openai_gets_phases_back(world: &World) -> Result<()> {
    let server = connected(world, "openai/gpt-6-luna").await?;
    let both = [openai_message("Let me see. ", "commentary"), openai_message("Done.", "final_answer")];
    server.will(vec![openai_outputs(&both, 10); 2]);
    job_with(world, "openai/gpt-6-luna").await?;
    job_with(world, "openai/gpt-6-luna").await?;
    let sent = server.received().pop().unwrap().json;
    let phases: Vec<_> = sent["input"].as_array().unwrap().iter().filter_map(|item| item.get("phase")).collect();
    assert_eq!(phases, ["commentary", "final_answer"]);
    Ok(())
}

async fn a_policy_error_is_a_refusal(world: &World) -> Result<()> {
    let server = connected(world, "openai/gpt-6.1-sol").await?;
    for code in ["bio_policy", "misalignment_policy_violation"] {
        let failed = json!({"type": "response.failed", "response": {"error": {"code": code, "message": "Blocked."}}});
        server.will([Reply::frames([failed])]);
        let log = job_with(world, "openai/gpt-6.1-sol").await?;
        assert_turn_failed(&log, "refusal", "Blocked.");
        assert_eq!(log.of("model.call").len(), 1);
    }
    Ok(())
}

async fn prose_may_quote_a_tool_call(world: &World) -> Result<()> {
    let quoting = Reply::chat(r#"I sent {"name": "list_files", "arguments": {}} to see the files."#, &[]);
    world.model.will([look(), quoting.clone(), quoting]);
    for _ in 0..2 {
        assert_ended(&job_with(world, "compatible/scripted").await?, "unverified");
    }
    Ok(())
}

async fn ollama_is_given_a_context_and_time(world: &World) -> Result<()> {
    let received = Arc::new(Mutex::new(Vec::<Value>::new()));
    let record = received.clone();
    let chat = move |Json(request): Json<Value>| {
        let number = {
            let mut received = record.lock().unwrap();
            received.push(request);
            received.len()
        };
        async move {
            // The job's tool call is written in silence, for longer than the idle limit.
            if number == 2 {
                tokio::time::sleep(Duration::from_secs(4)).await;
            }
            let call = json!({"function": {"name": "list_files", "arguments": {}}});
            let message =
                if number < 3 { json!({"thinking": "Hm.", "tool_calls": [call]}) } else { json!({"content": "Done."}) };
            let end = json!({"done": true, "done_reason": "stop", "prompt_eval_count": 9000, "eval_count": 20});
            ([("content-type", "application/x-ndjson")], format!("{}\n{end}\n", json!({"message": message})))
        }
    };
    let url = serve(|_| Router::new().route("/api/chat", post(chat))).await?;
    world.stack.api.post("/api/models", json!({"model": "ollama/small", "url": url})).await?.ok()?;
    let log = job_with(world, "ollama/small").await?;
    assert_eq!(log.all("model.result", "ok"), [true, true]);
    assert_eq!(log.all("model.result", "costUsd"), [0.0, 0.0]);

    let last = received.lock().unwrap().pop().unwrap();
    assert_eq!((&last["options"]["num_ctx"], &last["truncate"]), (&json!(56_192), &json!(false)));
    let [.., call, result] = &last["messages"].as_array().unwrap()[..] else { panic!("{last}") };
    assert_eq!((&call["thinking"], &result["tool_name"]), (&json!("Hm."), &json!("list_files")));
    Ok(())
}

async fn a_request_that_was_read_in_part_is_noticed(world: &World) -> Result<()> {
    let server = ScriptedModel::answering(|request| match &*request.path {
        "/v1/chat/completions" if request.json["tools"][0]["function"]["name"] == "ready" => look(),
        "/v1/chat/completions" => chat_says(json!({"prompt_tokens": 4096, "completion_tokens": 5})),
        _ => Reply::error(404, "page not found"),
    })
    .await?;
    let job = async |model: &str| -> Result<Log> {
        world.stack.api.post("/api/models", json!({"model": model, "url": server.url})).await?.ok()?;
        world.session.job(&"Many words. ".repeat(4000)).await
    };
    assert_turn_failed(&job("ollama/behind-a-proxy").await?, "budget_exceeded", "larger context");
    assert_notice(&job("compatible/small").await?, "context_dropped");
    Ok(())
}
