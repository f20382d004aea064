//! Every call has a cost, and caps hold for every model.

use siesta_agent::models::Price;
use siesta_events::{CostSource::*, Usage};

use crate::{harness::*, providers::anthropic_frames, stand_ins::*};

#[track_caller]
fn assert_cost(log: &Log, dollars: f64) {
    let cost = log.all("model.result", "costUsd")[0];
    assert!(cost.as_f64().is_some_and(|cost| (cost - dollars).abs() < 1e-9), "{cost} is not {dollars}");
}

#[test]
fn a_price_is_listed_or_assumed_unless_the_model_runs_at_home() -> Result<()> {
    const HOME: &str = "http://127.0.0.1:8000/v1";
    const HOSTED: &str = "https://models.example.test/v1";
    for (model, url, source, input) in [
        ("anthropic/claude-haiku-4-5-20251001", HOSTED, Listed, 1.0),
        ("openai/gpt-5.4-2026-03-05", HOSTED, Listed, 2.5),
        ("openai/gpt-4o-2024-05-13", HOSTED, Listed, 5.0),
        ("openai/gpt-5.4-unheard-of", HOME, Assumed, 15.0),
        ("openrouter/anthropic/claude-sonnet-4.6", HOSTED, Listed, 3.0),
        ("openrouter/some/model", HOME, Assumed, 15.0),
        ("openrouter/some/model:free", HOSTED, Listed, 0.0),
        ("compatible/deepseek-v4-pro", "https://api.deepseek.com/v1", Listed, 1.32),
        ("compatible/deepseek-v4-pro", HOSTED, Assumed, 15.0),
        ("compatible/deepseek-v4-pro", HOME, Local, 0.0),
        ("compatible/claude-opus-5-5", HOME, Listed, 4.0),
        ("compatible/gpt-6-unheard-of", HOME, Assumed, 15.0),
        ("compatible/openai/gpt-oss-20b", HOME, Local, 0.0),
        ("compatible/own", "http://192.168.1.4/v1", Local, 0.0),
        ("compatible/own", "http://[fd00::1]/v1", Local, 0.0),
        ("compatible/own", "http://vllm:8000/v1", Local, 0.0),
        ("compatible/own", "http://203.0.113.7/v1", Assumed, 15.0),
        ("compatible/own", "http://localhost.example.test/v1", Assumed, 15.0),
        ("ollama/small", "http://host.docker.internal:11434/v1", Local, 0.0),
        ("ollama/small", HOSTED, Assumed, 15.0),
        ("ollama/large:120b-cloud", HOME, Assumed, 15.0),
    ] {
        let price = Price::of(&model.parse()?, url);
        assert_eq!((price.source, price.rates.input), (source, input), "{model} at {url}");
    }
    for facts in siesta_agent::models::Provider::REAL.map(|provider| provider.facts()) {
        for name in facts.suggested_models {
            assert_eq!(Price::of(&format!("{}/{name}", facts.name).parse()?, HOSTED).source, Listed, "{name}");
        }
    }
    let haiku = Price::of(&"anthropic/claude-haiku-5-5".parse()?, HOSTED);
    let cost = |input_tokens| haiku.cost(Usage { input_tokens, ..Usage::default() });
    assert_eq!((cost(100_000), cost(200_000)), (0.01, 0.1));
    for wrong in ["2", "2/-1", "NaN/1", "1/2/3/4", "a/b"] {
        assert!(wrong.parse::<Price>().is_err(), "{wrong}");
    }
    Ok(())
}

#[tokio::test]
async fn every_call_has_a_cost_and_every_cap_holds() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        listed_prices_apply(world).await?;
        cache_reads_have_each_models_rate(world).await?;
        an_assumed_price_is_shown_and_stops_a_job(world).await?;
        a_saved_price_applies(world).await?;
        all_that_streamed_is_counted(world).await?;
        an_upstream_bill_is_counted(world).await?;
        thinking_that_is_only_in_the_total_is_counted(world).await?;
        a_cap_shortens_the_last_reply_and_stops_the_next_call(world).await?;
        openrouter_is_estimated_from_its_last_bill(world).await
    })
    .await
}

async fn listed_prices_apply(world: &World) -> Result<()> {
    let server = connected(world, "openai/gpt-6.2-sol").await?;
    server.will([openai_outputs(&[openai_message("Done.", "final_answer")], 100)]);
    assert_cost(&job_with(world, "openai/gpt-6.2-sol").await?, 0.003);

    let server = connected(world, "anthropic/claude-haiku-4-5-20251001").await?;
    server.will([anthropic_says(json!({"input_tokens": 1000, "output_tokens": 100}))]);
    let log = job_with(world, "anthropic/claude-haiku-4-5-20251001").await?;
    assert_cost(&log, 0.0015);
    assert_eq!(log.all("model.result", "costSource"), ["listed"]);
    Ok(())
}

async fn cache_reads_have_each_models_rate(world: &World) -> Result<()> {
    let server = connected(world, "anthropic/claude-fable-5-2").await?;
    server.will([anthropic_says(json!({"cache_read_input_tokens": 100_000, "output_tokens": 100}))]);
    assert_cost(&job_with(world, "anthropic/claude-fable-5-2").await?, 0.024);
    Ok(())
}

async fn an_assumed_price_is_shown_and_stops_a_job(world: &World) -> Result<()> {
    let server = ScriptedModel::start().await?;
    let choice = connect(world, &server, "openai/unheard-of", json!({"key": "a-key"})).await?;
    server.will(vec![openai_outputs(&[openai_call()], 30_000); 36]);
    let log = job_with(world, "openai/unheard-of").await?;
    assert_turn_failed(&log, "budget_exceeded", "SIESTA_MAX_JOB_USD");
    assert_eq!(log.of("model.call").len(), 5);
    assert_eq!(log.all("system.notice", "code").iter().filter(|code| ***code == "unknown_price").count(), 1);
    assert_eq!(choice["price"], json!({"input": 15.0, "output": 75.0, "source": "assumed"}));
    let jobs = world.session.get("/jobs").await?.ok()?;
    assert_eq!(jobs["jobs"].as_array().unwrap().last().unwrap()["spend"]["assumed"], true);
    Ok(())
}

async fn a_saved_price_applies(world: &World) -> Result<()> {
    let (server, model) = (ScriptedModel::start().await?, "compatible/priced");
    connect(world, &server, model, json!({"price": {"input": 2, "output": 10, "cacheRead": 1}})).await?;
    assert_eq!(connect(world, &server, model, json!({"key": "a-new-key"})).await?["price"]["source"], "given");
    let cached = json!({"cached_tokens": 500});
    server.will([chat_says(json!({"prompt_tokens": 1000, "completion_tokens": 100, "prompt_tokens_details": cached}))]);
    assert_cost(&job_with(world, model).await?, 0.0025);

    let wrong = json!({"model": model, "price": {"input": -1, "output": 1}});
    assert_problem(&world.stack.api.post("/api/models", wrong).await?, 400, "model_not_set_up", "price");
    assert_eq!(connect(world, &server, model, json!({"price": null})).await?["price"]["source"], "local");
    Ok(())
}

async fn all_that_streamed_is_counted(world: &World) -> Result<()> {
    let words = "word ".repeat(3000);
    let mut anthropic = anthropic_frames("tool_use")[..10].to_vec();
    anthropic[3]["delta"]["thinking"] = words.clone().into();
    anthropic[9]["delta"]["partial_json"] = words.clone().into();
    let openai = vec![
        json!({"type": "response.reasoning_summary_text.delta", "delta": words}),
        json!({"type": "response.function_call_arguments.delta", "delta": words}),
    ];
    let call = json!({"index": 0, "id": "a", "function": {"name": "write_file", "arguments": words}});
    let chat = vec![json!({"choices": [{"delta": {"reasoning": words, "tool_calls": [call]}}]})];
    for (model, frames) in
        [("anthropic/claude-opus-5", anthropic), ("openai/gpt-6-luna", openai), ("openrouter/some/model", chat)]
    {
        let server = connected(world, model).await?;
        server.will([Reply::frames(frames), Reply::error(401, "Enough")]);
        let log = job_with(world, model).await?;
        let [broken, refused] = log.of("model.result")[..] else { panic!("{}", log.tail()) };
        assert!(broken["usage"]["outputTokens"].as_u64() >= Some(6000), "{model}: {broken}");
        assert!(broken["costUsd"].as_f64() > Some(0.0), "{model}: {broken}");
        assert_eq!((&refused["usage"]["inputTokens"], &refused["costUsd"]), (&json!(0), &json!(0.0)));
    }

    let thoughts = world.session.log().await?.of("agent.thinking").len();
    world
        .model
        .will([Reply::Stream(vec![Part::delta(json!({"reasoning": words})), Part::Hold(CancellationToken::new())])]);
    let job = send_to(world, "compatible/scripted").await?;
    world.session.wait_for(thoughts + 1, "agent.thinking").await?;
    world.session.ask("/cancel").await?;
    assert_eq!(world.session.finish(&job).await?.all("model.result", "usage")[0]["outputTokens"], 5000);
    Ok(())
}

async fn an_upstream_bill_is_counted(world: &World) -> Result<()> {
    let server = connected(world, "openrouter/billed").await?;
    for (is_byok, fee, total) in [(true, 0.01, 0.21), (false, 0.2, 0.2)] {
        let details = json!({"upstream_inference_cost": 0.2});
        server.will([chat_says(
            json!({"prompt_tokens": 9000, "cost": fee, "is_byok": is_byok, "cost_details": details}),
        )]);
        assert_cost(&job_with(world, "openrouter/billed").await?, total);
    }
    Ok(())
}

async fn thinking_that_is_only_in_the_total_is_counted(world: &World) -> Result<()> {
    world.model.will([chat_says(json!({"prompt_tokens": 1000, "completion_tokens": 10, "total_tokens": 1910}))]);
    assert_eq!(job_with(world, "compatible/scripted").await?.all("model.result", "usage")[0]["outputTokens"], 910);
    Ok(())
}

async fn a_cap_shortens_the_last_reply_and_stops_the_next_call(world: &World) -> Result<()> {
    let model = "anthropic/claude-opus-4-8";
    let server = connected(world, model).await?;
    world.session.configure(json!({"jobCapUsd": 0.001})).await?.ok()?;
    assert_turn_failed(&job_with(world, model).await?, "budget_exceeded", "so it was not made");
    assert_eq!(server.received().len(), 1, "only the connection's check");

    world.session.configure(json!({"jobCapUsd": 0.25})).await?.ok()?;
    server.will([anthropic_says(json!({"input_tokens": 1000, "output_tokens": 100}))]);
    let log = job_with(world, model).await?;
    let longest_reply = server.received()[1].json["max_tokens"].as_f64().unwrap();
    let at_most = log.all("model.call", "estimatedCostUsd")[0].as_f64().unwrap() + longest_reply * 25.0 / 1e6;
    assert!((0.2..=0.25).contains(&at_most), "{at_most}");
    world.session.configure(json!({"jobCapUsd": null})).await?.ok().map(drop)
}

async fn openrouter_is_estimated_from_its_last_bill(world: &World) -> Result<()> {
    let server = connected(world, "openrouter/cheap").await?;
    server.will(vec![chat_says(json!({"prompt_tokens": 1000, "completion_tokens": 100, "cost": 0.0001})); 2]);
    let first = job_with(world, "openrouter/cheap").await?;
    assert!(first.all("model.call", "estimatedCostUsd")[0].as_f64() > Some(0.02), "{}", first.tail());
    world.session.configure(json!({"jobCapUsd": 0.02})).await?.ok()?;
    let second = job_with(world, "openrouter/cheap").await?;
    assert_ended(&second, "unverified");
    assert_eq!(second.all("model.result", "costSource"), ["provider"]);
    Ok(())
}
