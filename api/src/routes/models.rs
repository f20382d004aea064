//! The models that a user can choose from, and adding one.

use axum::{Json, extract::State, http::StatusCode};
use serde::Deserialize;
use siesta_agent::models::{ModelName, Provider, demo, parse_base_url};
use siesta_events::Payer;
use siesta_store::{StoreError, User};

use crate::{
    Server, Shared,
    auth::Caller,
    extract::{Body, Query},
    problem::{Problem, Reply},
    wire::{Demo, ModelChoice, ModelList, NewModel, OllamaModels, ProviderChoice},
};

#[derive(Deserialize)]
pub struct Named {
    model: String,
}

pub fn default_model(server: &Server, user: &User) -> Option<String> {
    let mut offered = offered(server, user);
    user.default_model.clone().or_else(|| offered.next().map(ToString::to_string))
}

/// The operator's models that this user may call, the default one first.
fn offered<'a>(server: &'a Server, user: &'a User) -> impl Iterator<Item = &'a ModelName> {
    let models = &server.models;
    let all = models.default.iter().chain(&models.fallback).chain(&models.shared);
    all.filter(|model| user.operator || models.shared.contains(model))
}

/// Refuses a model that the user cannot call just now.
pub async fn payer_for(server: &Server, user: &User, model: &ModelName) -> Reply<Payer> {
    let saved = server.store.saved_access(&server.sealer, user.id, &model.to_string()).await?;
    let payer = server.models.endpoint_for(user.operator, model, saved)?.payer;
    if payer == Payer::Operator
        && !user.operator
        && let Some(detail) = server.store.allowance(user.id, &server.limits).await?.refusal()
    {
        return Err(Problem::new(StatusCode::PAYMENT_REQUIRED, "allowance_spent", detail));
    }
    Ok(payer)
}

/// The caller's models, and the providers that more can be added from.
#[utoipa::path(get, path = "/api/models", operation_id = "listModels", responses((status = 200, body = ModelList)))]
pub async fn list(State(server): State<Shared>, Caller(user): Caller) -> Reply<Json<ModelList>> {
    let saved = server.store.saved_models(user.id).await?.into_iter().map(|saved| (saved.model, true, saved.key_hint));
    let mut models: Vec<ModelChoice> = Vec::new();
    for (model, saved, key_hint) in saved.chain(offered(&server, &user).map(|model| (model.to_string(), false, None))) {
        if models.iter().all(|choice| choice.model != model) {
            let payer = payer_for(&server, &user, &model.parse()?).await.unwrap_or_default();
            models.push(ModelChoice { model, saved, key_hint, payer });
        }
    }
    let may_add =
        Provider::REAL.into_iter().map(Provider::facts).filter(|facts| user.operator || facts.key_variable.is_some());
    let providers = may_add.map(|facts| ProviderChoice {
        provider: facts.name.into(),
        label: facts.label.into(),
        needs_key: facts.key_variable.is_some(),
        default_url: facts.url.map(Into::into),
        suggested_models: facts.suggested_models.iter().map(ToString::to_string).collect(),
    });
    Ok(Json(ModelList {
        default_model: default_model(&server, &user),
        models,
        providers: providers.collect(),
        demo: Demo { model: demo::MODEL.into(), prompt: demo::PROMPT.into() },
    }))
}

/// Checks a model with one real tool call, then saves it as the caller's default. Its key is stored encrypted.
#[utoipa::path(post, path = "/api/models", operation_id = "saveModel", request_body = NewModel,
    responses((status = 200, body = ModelList)))]
pub async fn save(
    State(server): State<Shared>,
    Caller(user): Caller,
    Body(new): Body<NewModel>,
) -> Reply<Json<ModelList>> {
    let model: ModelName = new.model.trim().parse()?;
    let given = |text: Option<String>| text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty());
    let url = given(new.url).as_deref().map(parse_base_url).transpose()?;
    let url = url.filter(|url| Some(url.as_str()) != model.provider.facts().url);
    if model.provider == Provider::Demo {
        return Err(Problem::invalid("unknown_model", "The demo is no model, and needs no setting up."));
    }
    // Otherwise any user could have the server send requests into its own network.
    if url.is_some() && !user.operator {
        return Err(Problem::forbidden("operator_only", "Only the operator may name a model's address."));
    }
    let name = model.to_string();
    let earlier = match server.store.saved_access(&server.sealer, user.id, &name).await {
        Err(StoreError::Unsealable) => None,
        earlier => earlier?,
    };
    // A saved key goes only to the address that it was saved with.
    let (earlier_url, earlier_key) =
        earlier.filter(|(earlier_url, _)| url.is_none() || *earlier_url == url).unwrap_or_default();
    let (url, key) = match given(new.key) {
        Some(key) if model.provider.facts().url.is_some() => (url, Some(key)),
        key => (url.or(earlier_url), key.or(earlier_key)),
    };
    let endpoint = server.models.endpoint_for(user.operator, &model, Some((url.clone(), key.clone())))?;
    // The check is a call that no allowance counts.
    if endpoint.payer == Payer::Operator && !user.operator {
        return Err(Problem::invalid(
            "model_not_set_up",
            "Give a key of your own, of Anthropic, OpenAI or OpenRouter.",
        ));
    }
    server
        .model_client
        .check(&server.models, &endpoint)
        .await
        .map_err(|why| Problem::invalid("model_check_failed", why))?;
    server.store.save_model(&server.sealer, user.id, &name, url.as_deref(), key.as_deref()).await?;
    list(State(server), Caller(User { default_model: Some(name), ..user })).await
}

/// Removes a saved model and its key.
#[utoipa::path(delete, path = "/api/models", operation_id = "forgetModel", params(("model" = String, Query)),
    responses((status = 200, body = ModelList)))]
pub async fn forget(
    State(server): State<Shared>,
    Caller(mut user): Caller,
    Query(named): Query<Named>,
) -> Reply<Json<ModelList>> {
    let name = named.model.parse::<ModelName>()?.to_string();
    server.store.forget_model(user.id, &name).await?;
    if user.default_model == Some(name) {
        user.default_model = server.store.saved_models(user.id).await?.into_iter().next().map(|saved| saved.model);
    }
    list(State(server), Caller(user)).await
}

/// The models of the server's Ollama, for the operator.
#[utoipa::path(get, path = "/api/models/ollama", operation_id = "listOllamaModels", responses((status = 200, body = OllamaModels)))]
pub async fn ollama(State(server): State<Shared>, Caller(user): Caller) -> Reply<Json<OllamaModels>> {
    if !user.operator {
        return Err(Problem::forbidden("operator_only", "Only the operator may choose from the server's Ollama."));
    }
    let any = ModelName { provider: Provider::Ollama, name: "any".into() };
    let saved = server.store.saved_access(&server.sealer, user.id, &any.to_string()).await?;
    let models = server.model_client.ollama_models(&server.models.endpoint(&any, saved)?).await;
    Ok(Json(OllamaModels { reachable: models.is_some(), models: models.unwrap_or_default() }))
}
