//! The models that a user can choose from, and adding one.

use axum::{Json, extract::State};
use serde::Deserialize;
use siesta_agent::models::{Endpoint, ModelName, Provider, demo, parse_base_url};
use siesta_events::{Payer, SavedAccess};
use siesta_store::{SavedModel, StoreError, User};

use crate::{
    Server, Shared,
    auth::Caller,
    extract::{Body, Query},
    problem::{ApiResult, Problem},
    wire::{Demo, ModelChoice, ModelList, ModelPrice, ModelSharing, NewModel, OllamaModels, ProviderChoice},
};

#[derive(Deserialize)]
pub struct Named {
    model: String,
}

async fn choice(
    server: &Server,
    user: &User,
    model: &ModelName,
    saved: Option<SavedModel>,
    shared: &[ModelName],
) -> ModelChoice {
    let endpoint = server.models.endpoint(user, model).await.ok();
    ModelChoice {
        model: model.to_string(),
        saved: saved.is_some(),
        shared: shared.contains(model),
        payer: endpoint.as_ref().map(|endpoint| endpoint.payer).unwrap_or_default(),
        price: endpoint.map(|Endpoint { price, .. }| ModelPrice {
            input: price.rates.input,
            output: price.rates.output,
            source: price.source,
        }),
        given_price: saved.as_ref().and_then(|saved| saved.price),
        url: saved.as_ref().and_then(|saved| saved.url.clone()),
        key_hint: saved.and_then(|saved| saved.key_hint),
    }
}

/// The caller's models, and the providers that more can be added from.
#[utoipa::path(get, path = "/api/models", operation_id = "listModels", responses((status = 200, body = ModelList)))]
pub async fn list(State(server): State<Shared>, Caller(user): Caller) -> ApiResult<Json<ModelList>> {
    let shared = server.models.shared().await?;
    let mut models: Vec<ModelChoice> = Vec::new();
    for saved in server.store.saved_models(user.id).await? {
        let model = saved.model.parse()?;
        models.push(choice(&server, &user, &model, Some(saved), &shared).await);
    }
    for model in &server.models.offered_to(&user).await? {
        if models.iter().all(|choice| choice.model != model.to_string()) {
            models.push(choice(&server, &user, model, None, &shared).await);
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
        default_model: server.models.default_for(&user).await?,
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
) -> ApiResult<Json<ModelList>> {
    let model: ModelName = new.model.trim().parse()?;
    if model.provider == Provider::Demo {
        return Err(Problem::invalid("unknown_model", "The demo is no model, and needs no setting up."));
    }
    let name = model.to_string();
    let access = access_to_save(&server, &user, &model, new).await?;
    let endpoint = server.models.catalog.endpoint_for(user.operator, &model, Some(access.clone()))?;
    // The check is a call that no allowance counts.
    if endpoint.payer == Payer::Operator && !user.operator {
        return Err(Problem::invalid(
            "model_not_set_up",
            "Give a key of your own, of Anthropic, OpenAI or OpenRouter.",
        ));
    }
    server
        .model_client
        .check(&server.models.catalog, &endpoint)
        .await
        .map_err(|why| Problem::invalid("model_check_failed", why))?;
    server.store.mark_answered(&endpoint.url).await?;
    server.store.save_model(&server.sealer, user.id, &name, &access).await?;
    list(State(server), Caller(User { default_model: Some(name), ..user })).await
}

/// What was sent, completed from what is saved. A saved key goes only to the address that it was saved with.
async fn access_to_save(server: &Server, user: &User, model: &ModelName, new: NewModel) -> ApiResult<SavedAccess> {
    let given = |text: Option<String>| text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty());
    let name = model.to_string();
    let before = server.store.saved_models(user.id).await?.into_iter().find(|saved| saved.model == name);
    let usual_url = model.provider.facts().url.filter(|_| !server.models.catalog.urls.contains_key(&model.provider));
    let url = match given(new.url).as_deref().map(parse_base_url).transpose()? {
        None => before.as_ref().and_then(|saved| saved.url.clone()),
        Some(url) if Some(url.as_str()) == usual_url => None,
        // Otherwise any user could have the server send requests into its own network.
        Some(_) if !user.operator => {
            return Err(Problem::forbidden("operator_only", "Only the operator may name a model's address."));
        }
        url => url,
    };
    let workspace_id = given(new.workspace_id);
    if workspace_id.is_some() && model.provider != Provider::Anthropic {
        return Err(Problem::invalid("model_not_set_up", "Only Anthropic's keys have workspaces."));
    }
    let price = new.price.unwrap_or_else(|| before.filter(|saved| saved.url == url).and_then(|saved| saved.price));
    if let Some(key) = given(new.key) {
        return Ok(SavedAccess { url, key: Some(key), workspace_id, price });
    }
    let earlier = match server.store.saved_access_at(&server.sealer, user.id, &name, url.as_deref()).await {
        Err(StoreError::Unsealable) => SavedAccess::default(),
        earlier => earlier?.unwrap_or_default(),
    };
    Ok(SavedAccess { url, key: earlier.key, workspace_id: workspace_id.or(earlier.workspace_id), price })
}

/// Removes a saved model and its key.
#[utoipa::path(delete, path = "/api/models", operation_id = "forgetModel", params(("model" = String, Query)),
    responses((status = 200, body = ModelList)))]
pub async fn forget(
    State(server): State<Shared>,
    Caller(mut user): Caller,
    Query(named): Query<Named>,
) -> ApiResult<Json<ModelList>> {
    let name = named.model.parse::<ModelName>()?.to_string();
    server.store.forget_model(user.id, &name).await?;
    if user.default_model == Some(name) {
        user.default_model = server.store.saved_models(user.id).await?.into_iter().next().map(|saved| saved.model);
    }
    list(State(server), Caller(user)).await
}

/// Lets everyone call a model that the operator has saved, with the operator's key and within their allowance, or ends that.
#[utoipa::path(put, path = "/api/models/shared", operation_id = "shareModel", request_body = ModelSharing,
    responses((status = 200, body = ModelList)))]
pub async fn share(
    State(server): State<Shared>,
    Caller(user): Caller,
    sharing: ApiResult<Body<ModelSharing>>,
) -> ApiResult<Json<ModelList>> {
    if !user.operator {
        return Err(Problem::forbidden("operator_only", "Only the operator may share a model."));
    }
    let Body(ModelSharing { model, shared }) = sharing?;
    let name = model.parse::<ModelName>()?.to_string();
    server.store.share_model(user.id, &name, shared).await.map_err(Problem::or_not_found("saved model"))?;
    list(State(server), Caller(user)).await
}

/// The models of the Ollama that the operator last saved a model of, or else of the server's.
#[utoipa::path(get, path = "/api/models/ollama", operation_id = "listOllamaModels", responses((status = 200, body = OllamaModels)))]
pub async fn ollama(State(server): State<Shared>, Caller(user): Caller) -> ApiResult<Json<OllamaModels>> {
    if !user.operator {
        return Err(Problem::forbidden("operator_only", "Only the operator may choose from the server's Ollama."));
    }
    let saved = server.store.saved_models(user.id).await?;
    let mut names = saved.iter().filter_map(|saved| saved.model.parse::<ModelName>().ok());
    let model = names.find(|model| model.provider == Provider::Ollama);
    let model = model.unwrap_or_else(|| ModelName { provider: Provider::Ollama, name: "any".into() });
    let models = server.model_client.ollama_models(&server.models.endpoint(&user, &model).await?).await;
    Ok(Json(OllamaModels { reachable: models.is_some(), models: models.unwrap_or_default() }))
}
