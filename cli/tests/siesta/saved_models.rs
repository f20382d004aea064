//! Which address and key a model's calls go to.

use crate::{harness::*, stand_ins::*};

fn last_header(server: &ScriptedModel, name: &str) -> Option<String> {
    Some(server.received().last()?.headers.get(name)?.to_str().ok()?.to_owned())
}

#[tokio::test]
async fn a_model_goes_to_its_own_address_with_the_key_of_that_address() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        another_models_address_gets_nothing(world).await?;
        a_new_key_replaces_the_old_at_its_address_alone(world).await?;
        a_workspace_goes_with_its_key(world).await
    })
    .await
}

async fn another_models_address_gets_nothing(world: &World) -> Result<()> {
    let other = connected(world, "compatible/other").await?;
    world.model.will([Reply::done(), Reply::done(), look()]);
    for model in ["compatible/scripted", "compatible/never-saved"] {
        assert_ended(&job_with(world, model).await?, "unverified");
    }
    world.stack.api.post("/api/models", json!({"model": "compatible/scripted"})).await?.ok()?;
    assert_eq!((other.received().len(), world.requests().len()), (1, 3));
    assert!(world.model.received().iter().all(|request| !request.headers.contains_key("authorization")));
    Ok(())
}

async fn a_new_key_replaces_the_old_at_its_address_alone(world: &World) -> Result<()> {
    let (server, elsewhere) = (connected(world, "openrouter/one").await?, connected(world, "openrouter/far").await?);
    connect(world, &server, "openrouter/two", json!({})).await?;
    connect(world, &server, "openrouter/two", json!({"key": "the-new-key"})).await?;
    for (model, server, key) in [("openrouter/one", &server, "the-new-key"), ("openrouter/far", &elsewhere, "a-key")] {
        server.will([Reply::done()]);
        assert_ended(&job_with(world, model).await?, "unverified");
        assert_eq!(last_header(server, "authorization"), Some(format!("Bearer {key}")));
    }
    Ok(())
}

async fn a_workspace_goes_with_its_key(world: &World) -> Result<()> {
    let server = ScriptedModel::start().await?;
    connect(world, &server, "anthropic/claude-opus-5", json!({"key": "a-key", "workspaceId": "wrkspc_1"})).await?;
    connect(world, &server, "anthropic/claude-sonnet-5", json!({})).await?;
    server.will([anthropic_says(json!({"input_tokens": 10, "output_tokens": 1}))]);
    assert_ended(&job_with(world, "anthropic/claude-sonnet-5").await?, "unverified");
    assert_eq!(last_header(&server, "anthropic-workspace-id").as_deref(), Some("wrkspc_1"));
    connect(world, &server, "anthropic/claude-sonnet-5", json!({"key": "of-one-workspace"})).await?;
    assert_eq!(last_header(&server, "anthropic-workspace-id"), None);
    Ok(())
}
