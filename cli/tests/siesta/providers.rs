//! The three adapters at the wire.

use std::time::Duration;

use siesta_agent::{
    context::{AnsweredCall, Image, Message, Step},
    models::{Call, Client, Delta, ModelName, Models, Request, StreamLimits},
};
use siesta_events::{EffectId, Effort, ModelErrorKind, ModelErrorKind::*, SavedAccess, Usage, payload::ModelResult};
use siesta_testkit::model::Received;

use crate::harness::*;

const ANTHROPIC: &str = "anthropic/claude-sonnet-5-6";
const OPENAI: &str = "openai/gpt-6-luna";
const CHAT: &str = "openrouter/some/model";

struct Exchange {
    result: ModelResult,
    sent: Received,
    live: Vec<Delta>,
}

async fn exchange(model: &str, earlier: Option<Step>, reply: Reply, limits: StreamLimits) -> Result<Exchange> {
    let server = ScriptedModel::start().await?;
    server.will([reply]);
    let (result, live) = call_at(&server.url, model, earlier, limits).await?;
    let [sent] = server.received().try_into().expect("one call is one request");
    Ok(Exchange { result, sent, live })
}

async fn call_at(
    url: &str,
    model: &str,
    earlier: Option<Step>,
    limits: StreamLimits,
) -> Result<(ModelResult, Vec<Delta>)> {
    let (name, models) = (model.parse::<ModelName>()?, Models { effort: Some(Effort::High), ..Models::default() });
    let access = SavedAccess { url: Some(url.into()), key: Some("the-key".into()), ..SavedAccess::default() };
    let endpoint = models.endpoint(&name, Some(access))?;
    let messages: Vec<_> = [Message::User("Build it".into())].into_iter().chain(earlier.map(Message::Step)).collect();
    let request = Request::new(&siesta_agent::configuration(models.settings(&name), &Default::default()), &messages)?;
    let (live, mut deltas) = tokio::sync::mpsc::unbounded_channel();
    let call = Call { id: &EffectId("m1_1".into()), endpoint: &endpoint, request, estimated_tokens: 77, live };
    let result = Client::new(limits)?.call(call, std::future::pending()).await;
    Ok((result, std::iter::from_fn(|| deltas.try_recv().ok()).collect()))
}

async fn first(model: &str, reply: Reply) -> Result<Exchange> {
    exchange(model, None, reply, StreamLimits::default()).await
}

/// The body of the request that follows `result`.
async fn next_request(model: &str, result: &ModelResult, pristine: bool) -> Result<Value> {
    let calls = result.tool_calls.iter().map(|call| AnsweredCall {
        id: call.tool_call_id.clone(),
        provider_id: call.provider_id.clone(),
        name: call.tool_name.clone(),
        input: call.input.clone(),
        ok: true,
        output: "the output".into(),
        picture: None,
    });
    let step = Step { text: result.text.clone(), calls: calls.collect(), blocks: result.blocks.clone(), pristine };
    Ok(exchange(model, Some(step), Reply::error(400, ""), StreamLimits::default()).await?.sent.json)
}

async fn failure(model: &str, reply: Reply) -> Result<ModelErrorKind> {
    let result = first(model, reply).await?.result;
    assert!(!result.ok && result.tool_calls.is_empty());
    Ok(result.error.unwrap().kind)
}

pub fn anthropic_frames(stop_reason: &str) -> Vec<Value> {
    let start =
        |index: u8, block: Value| json!({"type": "content_block_start", "index": index, "content_block": block});
    let delta = |index: u8, delta: Value| json!({"type": "content_block_delta", "index": index, "delta": delta});
    let usage = json!({"input_tokens": 100, "cache_read_input_tokens": 1000, "cache_creation_input_tokens": 200, "output_tokens": 1});
    vec![
        json!({"type": "message_start", "message": {"usage": usage}}),
        json!({"type": "ping"}),
        start(0, json!({"type": "thinking", "thinking": "", "signature": ""})),
        delta(0, json!({"type": "thinking_delta", "thinking": "Hm."})),
        delta(0, json!({"type": "signature_delta", "signature": "sig/+="})),
        start(1, json!({"type": "redacted_thinking", "data": "opaque"})),
        start(2, json!({"type": "text", "text": ""})),
        delta(2, json!({"type": "text_delta", "text": "Looking."})),
        start(3, json!({"type": "tool_use", "id": "toolu_1", "name": "run_command", "input": {}})),
        delta(3, json!({"type": "input_json_delta", "partial_json": "{\"command\": \"sle"})),
        delta(3, json!({"type": "input_json_delta", "partial_json": "ep 2\"}"})),
        json!({"type": "content_block_stop", "index": 3}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": {"output_tokens": 50}}),
        json!({"type": "message_stop"}),
    ]
}

#[tokio::test]
async fn anthropic_streams_counts_and_gets_its_signatures_back() -> Result<()> {
    let Exchange { result, sent, live } = first(ANTHROPIC, Reply::frames(anthropic_frames("tool_use"))).await?;
    assert_eq!((&*sent.path, sent.headers["x-api-key"].to_str()?), ("/v1/messages", "the-key"));
    assert_eq!(sent.json["thinking"]["type"], "adaptive");
    assert_eq!(sent.json["output_config"]["effort"], "high");
    assert!(sent.json["cache_control"].is_object() && sent.json["system"][0]["cache_control"].is_object());
    assert_eq!(live, [Delta::Thinking("Hm.".into()), Delta::Text("Looking.".into())]);
    assert_eq!(result.tool_calls[0].input, json!({"command": "sleep 2"}));
    let usage = Usage { input_tokens: 1300, output_tokens: 50, cache_read_tokens: 1000, cache_write_tokens: 200 };
    assert_eq!((result.usage, result.cost_usd), (usage, Some(0.0013)));

    let messages = &next_request(ANTHROPIC, &result, true).await?["messages"];
    assert_eq!(messages[1]["content"][0], json!({"type": "thinking", "thinking": "Hm.", "signature": "sig/+="}));
    assert_eq!(messages[1]["content"][1]["data"], "opaque");
    assert_eq!(messages[2]["content"][0]["tool_use_id"], "toolu_1");

    let after_trimming = &next_request(ANTHROPIC, &result, false).await?["messages"];
    assert_lacks(&after_trimming.to_string(), "thinking");
    assert_eq!(after_trimming[1]["content"][1]["id"], after_trimming[2]["content"][0]["tool_use_id"]);
    Ok(())
}

#[tokio::test]
async fn an_anthropic_reply_that_is_not_whole_runs_no_tool() -> Result<()> {
    for (reason, kind) in [("max_tokens", CutOff), ("refusal", Refusal), ("model_context_window_exceeded", TooLong)] {
        assert_eq!(failure(ANTHROPIC, Reply::frames(anthropic_frames(reason))).await?, kind);
    }
    for (frames, kind) in [(10, CutOff), (13, Transient)] {
        assert_eq!(failure(ANTHROPIC, Reply::frames(anthropic_frames("tool_use").drain(..frames))).await?, kind);
    }
    Ok(())
}

fn responses_frames(last: &str, response: Value) -> Vec<Value> {
    let done = |item: Value| json!({"type": "response.output_item.done", "item": item});
    vec![
        json!({"type": "response.reasoning_summary_text.delta", "delta": "Hm."}),
        done(json!({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"})),
        json!({"type": "response.output_text.delta", "delta": "Looking."}),
        done(json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Looking."}]})),
        json!({"type": "response.output_item.added", "item": {"type": "function_call"}}),
        done(json!({"type": "function_call", "call_id": "call_9", "name": "list_files", "arguments": "{}"})),
        json!({"type": last, "response": response}),
    ]
}

#[tokio::test]
async fn openai_streams_counts_and_gets_its_reasoning_back() -> Result<()> {
    let usage = json!({"input_tokens": 900, "output_tokens": 40, "input_tokens_details": {"cached_tokens": 800}});
    let frames = responses_frames("response.completed", json!({"usage": usage}));
    let Exchange { result, sent, live } = first(OPENAI, Reply::frames(frames.clone())).await?;
    assert_eq!((&*sent.path, sent.headers["authorization"].to_str()?), ("/v1/responses", "Bearer the-key"));
    assert_eq!((&sent.json["store"], &sent.json["reasoning"]["effort"]), (&json!(false), &json!("high")));
    assert_eq!(live, [Delta::Thinking("Hm.".into()), Delta::Text("Looking.".into())]);
    assert_eq!((result.usage.total(), result.usage.cache_read_tokens, result.cost_usd), (940, 800, Some(0.000038)));

    let input = &next_request(OPENAI, &result, true).await?["input"];
    assert_eq!(input[1], frames[1]["item"]);
    assert_eq!(input[4], json!({"type": "function_call_output", "call_id": "call_9", "output": "the output"}));

    let filtered = json!({"incomplete_details": {"reason": "content_filter"}});
    for (frames, kind) in [
        (frames[..5].to_vec(), CutOff),
        (frames[..6].to_vec(), Transient),
        (responses_frames("response.incomplete", json!({})), CutOff),
        (responses_frames("response.incomplete", filtered), Refusal),
        (responses_frames("response.failed", json!({"error": {"code": "server_error"}})), Transient),
    ] {
        assert_eq!(failure(OPENAI, Reply::frames(frames)).await?, kind);
    }
    Ok(())
}

#[tokio::test]
async fn chat_servers_get_their_own_fields_back_however_they_number_calls() -> Result<()> {
    let call = |name: &str, arguments: &str| json!({"function": {"name": name, "arguments": arguments}});
    let mut signed = call("read_file", "{\"path\":");
    signed["extra_content"] = json!({"google": {"thought_signature": "sig"}});
    let reply = Reply::Stream(vec![
        Part::Bytes(": OPENROUTER PROCESSING\r\n\r\n".into()),
        Part::delta(
            json!({"reasoning_content": "Hm.", "reasoning_details": [{"type": "reasoning.encrypted", "data": "d"}]}),
        ),
        Part::delta(json!({"tool_calls": [signed]})),
        Part::delta(json!({"tool_calls": [call("", "\"a\"}")]})),
        Part::delta(json!({"tool_calls": [call("list_files", "{}")]})),
        Part::frame(json!({"choices": [{"finish_reason": "stop"}], "usage": {"prompt_tokens": 5, "cost": 0.25}})),
    ]);
    let result = first(CHAT, reply).await?.result;
    let inputs: Vec<_> = result.tool_calls.iter().map(|call| call.input.clone()).collect();
    assert_eq!((inputs, result.cost_usd), (vec![json!({"path": "a"}), json!({})], Some(0.25)));

    let messages = &next_request(CHAT, &result, true).await?["messages"];
    assert_eq!(messages[2]["reasoning_content"], "Hm.");
    assert_eq!(messages[2]["reasoning_details"][0]["data"], "d");
    assert_eq!(messages[2]["tool_calls"][0]["extra_content"], signed["extra_content"]);
    assert_eq!([&messages[3]["tool_call_id"], &messages[4]["tool_call_id"]], ["m1_1_t1", "m1_1_t2"]);
    Ok(())
}

#[tokio::test]
async fn an_error_inside_a_stream_is_sorted_like_the_same_http_error() -> Result<()> {
    for (status, label, message, kind) in [
        (529, "overloaded_error", "Overloaded", Unavailable),
        (429, "rate_limit_error", "Slow down", Unavailable),
        (429, "insufficient_quota", "Pay", Rejected),
        (401, "authentication_error", "Bad key", Rejected),
        (404, "not_found_error", "No such model", Rejected),
        (400, "invalid_request_error", "prompt is too long", TooLong),
        (400, "invalid_request_error", "Malformed", Rejected),
    ] {
        let body = json!({"type": "error", "error": {"type": label, "message": message}});
        for model in [ANTHROPIC, OPENAI, CHAT] {
            let as_status = Reply::Error { status, headers: Vec::new(), body: body.clone() };
            let kinds = (failure(model, as_status).await?, failure(model, Reply::frames([body.clone()])).await?);
            assert_eq!(kinds, (kind, kind), "{model} {label}");
        }
    }
    let limited = Reply::Error { status: 429, headers: vec![("retry-after", "10800")], body: json!({}) };
    assert_eq!(first(CHAT, limited).await?.result.error.unwrap().retry_after_ms, Some(10_800_000));
    Ok(())
}

#[tokio::test]
async fn a_stream_that_never_ends_well_is_never_taken_as_complete() -> Result<()> {
    let word = Part::delta(json!({"content": "word "}));
    let trickle = [word.clone(), Part::Pause(Duration::from_millis(20))].into_iter().cycle().take(20_000).collect();
    let (usual, brief) = (StreamLimits::default(), Duration::from_secs(1));
    for (parts, limits, why) in [
        (vec![word.clone()], usual, "closed early"),
        (vec![word.clone(), Part::HangUp], usual, "ended before"),
        (vec![word.clone(), Part::Hold(CancellationToken::new())], StreamLimits { idle: brief, ..usual }, "timed out"),
        (trickle, StreamLimits { deadline: brief, ..usual }, "still coming"),
        (vec![word; 1000], StreamLimits { max_bytes: 5000, ..usual }, "5000 bytes"),
    ] {
        let result = exchange(CHAT, None, Reply::Stream(parts), limits).await?.result;
        let error = result.error.unwrap();
        assert_has(&error.message, why);
        assert_eq!((error.kind, result.usage.input_tokens), (Transient, 77), "it may have been billed");
    }
    Ok(())
}

#[tokio::test]
async fn a_call_that_got_no_reply_says_why_and_costs_nothing() -> Result<()> {
    let limits = StreamLimits { idle: Duration::from_secs(2), ..StreamLimits::default() };
    let overloaded = json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}});
    let server = ScriptedModel::start().await?;
    server.will([Reply::error(529, "Overloaded"), Reply::frames([overloaded.clone()])]);
    let silent = serve(|_| axum::Router::new().fallback(std::future::pending::<()>)).await?;
    // A socket that is bound and does not listen refuses every connection.
    let closed = tokio::net::TcpSocket::new_v4()?;
    closed.bind("127.0.0.1:0".parse()?)?;
    for (url, kind) in [
        (server.url.clone(), Unavailable),
        (server.url.clone(), Unavailable),
        (silent, Unavailable),
        (format!("http://{}", closed.local_addr()?), Unreachable),
        (server.url.replace("http:", "https:"), Unreachable),
    ] {
        let (result, _) = call_at(&url, ANTHROPIC, None, limits).await?;
        let error = result.error.unwrap();
        assert_eq!((error.kind, result.usage.total(), result.cost_usd), (kind, 0, Some(0.0)), "{url}");
        assert_lacks(&error.message, "127.0.0.1");
    }
    for (frames, kind) in [(1, Unavailable), (4, Transient)] {
        let frames = anthropic_frames("").into_iter().take(frames).chain([overloaded.clone()]);
        let result = first(ANTHROPIC, Reply::frames(frames)).await?.result;
        assert_eq!((result.error.unwrap().kind, result.usage.input_tokens), (kind, 1300), "it reported its input");
    }
    Ok(())
}

#[test]
fn a_picture_goes_in_each_providers_own_form() -> Result<()> {
    let image = Image { name: "a.png".into(), media_type: "image/png".into(), base64: "AAAA".into() };
    let messages = [Message::Illustrated { text: "Look".into(), images: vec![image] }];
    let url = "data:image/png;base64,AAAA";
    let cases = [
        (
            ANTHROPIC,
            "messages",
            json!({"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}}),
        ),
        (OPENAI, "input", json!({"type": "input_image", "image_url": url})),
        (CHAT, "messages", json!({"type": "image_url", "image_url": {"url": url}})),
    ];
    for (model, list, picture) in cases {
        let configuration =
            siesta_agent::configuration(Models::default().settings(&model.parse()?), &Default::default());
        let body: Value = serde_json::from_slice(&Request::new(&configuration, &messages)?.body)?;
        let parts = &body[list].as_array().unwrap().last().unwrap()["content"];
        assert_eq!([&parts[0]["text"], &parts[1], &parts[2]["text"]], [&json!("a.png"), &picture, &json!("Look")]);
    }
    Ok(())
}

#[test]
fn a_tools_picture_goes_with_its_result_or_just_after_it() -> Result<()> {
    let call = AnsweredCall {
        id: EffectId("m1_1_t1".into()),
        provider_id: None,
        name: "read_file".into(),
        input: json!({}),
        ok: true,
        output: "A picture".into(),
        picture: Some(Image { name: "a.png".into(), media_type: "image/png".into(), base64: "AAAA".into() }),
    };
    let messages =
        [Message::Step(Step { text: String::new(), calls: vec![call], blocks: Vec::new(), pristine: false })];
    let url = "data:image/png;base64,AAAA";
    let cases = [
        (ANTHROPIC, "/messages/1/content/0/content/0/text", "/messages/1/content/0/content/1/source/data", "AAAA"),
        (OPENAI, "/input/1/output/0/text", "/input/1/output/1/image_url", url),
        (CHAT, "/messages/2/content", "/messages/3/content/1/image_url/url", url),
        ("ollama/any", "/messages/2/content", "/messages/3/images/0", "AAAA"),
    ];
    for (model, text_at, picture_at, picture) in cases {
        let configuration =
            siesta_agent::configuration(Models::default().settings(&model.parse()?), &Default::default());
        let body: Value = serde_json::from_slice(&Request::new(&configuration, &messages)?.body)?;
        assert_eq!(
            [body.pointer(text_at), body.pointer(picture_at)],
            [Some(&json!("A picture")), Some(&json!(picture))]
        );
    }
    Ok(())
}
