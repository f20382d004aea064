//! The operator's models, and which of them other users may call.

use anyhow::{Context, Result, anyhow, bail, ensure};
use siesta_agent::models::{ModelName, Models, Price, Provider, parse_base_url};

use super::read::{choice, list, number, parsed, text};

pub fn from_environment() -> Result<Models> {
    let real_model = |name| match parsed::<ModelName>(name)? {
        Some(model) if model.provider == Provider::Demo => {
            bail!("{name}: the demo is no model. Leave this unset to be offered it")
        }
        model => Ok(model),
    };
    let mut models = Models {
        default: real_model("SIESTA_MODEL")?,
        fallback: real_model("SIESTA_FALLBACK_MODEL")?,
        effort: choice("SIESTA_EFFORT")?,
        no_thinking: parsed::<bool>("SIESTA_THINKING")? == Some(false),
        max_output_tokens: number("SIESTA_MAX_OUTPUT_TOKENS", 256..=1_000_000)?,
        context_tokens: number("SIESTA_CONTEXT_TOKENS", 4000..=10_000_000)?,
        workspace_id: text("ANTHROPIC_WORKSPACE_ID")?,
        ..Models::default()
    };
    if let Some(price) = parsed::<Price>("SIESTA_MODEL_PRICE")? {
        let model = models.default.clone().context(
            "SIESTA_MODEL_PRICE is the price of SIESTA_MODEL, which is not set. A model that is saved in the web app \
             takes its price there",
        )?;
        models.prices.push((model, price));
    }
    for provider in Provider::REAL {
        if let Some(variable) = provider.facts().key_variable
            && let Some(key) = text(variable)?
        {
            models.keys.insert(provider, key);
        }
    }
    let url = text("SIESTA_MODEL_URL")?.map(|url| parse_base_url(&url)).transpose().context("SIESTA_MODEL_URL")?;
    let key = text("SIESTA_MODEL_KEY")?;
    match models.default.as_ref().map(|model| model.provider) {
        Some(provider) => {
            if let Some(url) = url {
                models.urls.insert(provider, url);
            }
            if let Some(key) = key {
                models.keys.insert(provider, key);
            }
        }
        None => ensure!(
            url.is_none() && key.is_none(),
            "SIESTA_MODEL: SIESTA_MODEL_URL and SIESTA_MODEL_KEY need it, as provider/name"
        ),
    }
    for (name, model) in [("SIESTA_MODEL", &models.default), ("SIESTA_FALLBACK_MODEL", &models.fallback)] {
        if let Some(model) = model {
            models.endpoint(model, None).context(name)?;
        }
    }
    share(models)
}

/// Fills in which models other users may call at the operator's cost.
fn share(mut models: Models) -> Result<Models> {
    const NAME: &str = "SIESTA_SHARED_MODELS";
    if text(NAME)?.as_deref() == Some("none") {
        return Ok(models);
    }
    let Some(listed) = list(NAME, priced_model)? else {
        let own = models.default.iter().chain(&models.fallback);
        models.shared = own.filter(|model| is_shared_by_default(&models, model)).cloned().collect();
        return Ok(models);
    };
    for (model, price) in listed {
        if let Some(price) = price {
            models.prices.push((model.clone(), price));
        }
        models.endpoint(&model, None).context(NAME)?;
        models.shared.push(model);
    }
    Ok(models)
}

fn priced_model(item: &str) -> Result<(ModelName, Option<Price>)> {
    let (model, price) = item.split_once('=').map_or((item, None), |(model, price)| (model, Some(price)));
    Ok((model.parse()?, price.map(str::parse).transpose().map_err(|why: &str| anyhow!(why))?))
}

/// A maker's model is shared only if its price is known. It could otherwise be one of the few that cost more than the
/// assumed price.
fn is_shared_by_default(models: &Models, model: &ModelName) -> bool {
    model.provider.facts().key_variable.is_none()
        || models.endpoint(model, None).is_ok_and(|endpoint| !endpoint.price.is_assumed())
}
