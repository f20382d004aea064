//! Which models a user may call, and who pays for each.

use siesta_agent::models::{Endpoint, ModelName, Models};
use siesta_events::Payer;
use siesta_store::{Sealer, Store, User, UserLimits};

use crate::{CommandError, Result};

pub struct ModelAccess {
    pub store: Store,
    pub sealer: Sealer,
    pub catalog: Models,
    pub limits: UserLimits,
}

impl ModelAccess {
    pub fn default_for(&self, user: &User) -> Option<String> {
        user.default_model.clone().or_else(|| self.offered_to(user).next().map(ToString::to_string))
    }

    /// The operator's models that this user may call, the default one first.
    pub fn offered_to<'a>(&'a self, user: &'a User) -> impl Iterator<Item = &'a ModelName> {
        let catalog = &self.catalog;
        let all = catalog.default.iter().chain(&catalog.fallback).chain(&catalog.shared);
        all.filter(|model| user.operator || catalog.shared.contains(model))
    }

    pub async fn endpoint(&self, user: &User, model: &ModelName) -> Result<Endpoint> {
        let saved = self.store.saved_access(&self.sealer, user.id, &model.to_string()).await?;
        Ok(self.catalog.endpoint_for(user.operator, model, saved)?)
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
