//! Which models a user may call, and who pays for each.

use siesta_agent::models::{Endpoint, ModelName, Models, SetupError};
use siesta_events::{Payer, SavedAccess};
use siesta_store::{Sealer, Store, User, UserLimits};

use crate::{CommandError, Result};

pub struct ModelAccess {
    pub store: Store,
    pub sealer: Sealer,
    pub catalog: Models,
    pub limits: UserLimits,
}

impl ModelAccess {
    pub async fn default_for(&self, user: &User) -> Result<Option<String>> {
        if user.default_model.is_some() {
            return Ok(user.default_model.clone());
        }
        Ok(self.offered_to(user).await?.first().map(ToString::to_string))
    }

    /// The operator's models that this user may call, the default one first.
    pub async fn offered_to(&self, user: &User) -> Result<Vec<ModelName>> {
        let from_settings = self.catalog.default.iter().chain(&self.catalog.fallback).chain(&self.catalog.shared);
        if user.operator {
            return Ok(from_settings.cloned().collect());
        }
        let shared = self.shared().await?;
        Ok(from_settings.filter(|model| shared.contains(model)).chain(&shared).cloned().collect())
    }

    /// The models that everyone may call within their allowance: those of the settings, and saved ones.
    pub async fn shared(&self) -> Result<Vec<ModelName>> {
        let mut shared = self.catalog.shared.clone();
        for model in self.store.shared_models().await? {
            shared.push(model.parse()?);
        }
        Ok(shared)
    }

    pub async fn endpoint(&self, user: &User, model: &ModelName) -> Result<Endpoint> {
        let saved = self.store.saved_access(&self.sealer, user.id, &model.to_string()).await?;
        endpoint_or_shared(&self.store, &self.sealer, &self.catalog, user.operator, model, saved).await
    }

    /// Refuses a model that the user cannot call just now.
    pub(crate) async fn payer_for(&self, user: &User, model: &ModelName) -> Result<Payer> {
        let payer = self.endpoint(user, model).await?.payer;
        if payer == Payer::Operator
            && !user.operator
            && let Some(refusal) = self.store.allowance(user.id, &self.limits).await?.refusal()
        {
            return Err(CommandError::AllowanceSpent(refusal));
        }
        Ok(payer)
    }
}

/// A model's endpoint for someone who has saved `saved`. One that they cannot call so may be one that the operator has
/// saved and shares, and pays for.
pub async fn endpoint_or_shared(
    store: &Store,
    sealer: &Sealer,
    catalog: &Models,
    is_operator: bool,
    model: &ModelName,
    saved: Option<SavedAccess>,
) -> Result<Endpoint> {
    let own = catalog.endpoint_for(is_operator, model, saved);
    if let Err(SetupError::NotShared(_)) = own
        && let Some(shared) = store.shared_access(sealer, &model.to_string()).await?
    {
        return Ok(Endpoint { payer: Payer::Operator, ..catalog.endpoint(model, Some(shared))? });
    }
    Ok(own?)
}
