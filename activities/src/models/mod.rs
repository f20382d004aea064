//! Which model a turn calls, with whose key, and what it may be sent.

mod budget;
mod outage;
mod request;

use siesta_agent::models::{self as providers, Endpoint, ModelName, StreamLimits};
use siesta_calls::CallHosts;
use siesta_commands::{CommandError, endpoint_or_shared};
use siesta_events::{FailureReason, Job, Payer, Role, UserId};
use siesta_store::{Sealer, SessionRow, Store, StoreError, UserLimits};
use siesta_workflows::{Limits, TurnFailure};

pub use budget::{Budget, Hold};
pub use outage::wait_after;
pub use request::Prepared;

use crate::{Error, Result};

pub struct Models {
    store: Store,
    sealer: Sealer,
    catalog: providers::Models,
    pub hosts: CallHosts,
    pub stream_limits: StreamLimits,
    limits: Limits,
    user_limits: UserLimits,
}

/// A job's author, whose key or allowance pays for it.
#[derive(Clone, Copy)]
pub struct Account {
    id: UserId,
    is_operator: bool,
}

impl Models {
    pub fn new(
        store: Store,
        sealer: Sealer,
        catalog: providers::Models,
        hosts: CallHosts,
        stream_limits: StreamLimits,
        limits: Limits,
        user_limits: UserLimits,
    ) -> Self {
        Self { store, sealer, catalog, hosts, stream_limits, limits, user_limits }
    }

    /// The turn fails if the job's author may no longer work on the project.
    pub async fn account(&self, job: &Job, session: &SessionRow) -> Result<Account> {
        let refused = |why| Err(Error::turn_failed(FailureReason::AccessEnded, why));
        if session.owner_is_disabled && !session.owner_is_operator {
            return refused("An admin has disabled this account.");
        }
        let Some(id) = job.author.filter(|author| *author != session.owner) else {
            return Ok(Account { id: session.owner, is_operator: session.owner_is_operator });
        };
        let author = self.store.user(id).await?;
        match self.store.role_in(session.project, id).await {
            Ok(Role::Editor) if !author.disabled => Ok(Account { id, is_operator: author.operator }),
            Ok(_) | Err(StoreError::NotFound) => refused("Its author may no longer edit this project."),
            Err(error) => Err(error.into()),
        }
    }

    /// Where the turn's next call goes. The turn fails if its author has something to mend.
    pub async fn endpoint(&self, job: &Job, account: Account) -> Result<Endpoint> {
        let unavailable = |why: String| Error::TurnFailed(TurnFailure::lasting(FailureReason::ModelUnavailable, why));
        let model = self.limits.model_for(job, job.running_turn().ok_or(Error::Superseded)?);
        // A key that is added or removed during a job does not change who pays for it.
        let agreed_payer = (job.model.as_deref() == Some(model)).then_some(job.payer);
        let saved = if agreed_payer == Some(Payer::Operator) && !account.is_operator {
            None
        } else {
            match self.store.saved_access(&self.sealer, account.id, model).await {
                Err(error @ StoreError::Unsealable) => {
                    return Err(unavailable(format!("Save the key again: {error}.")));
                }
                saved => saved?,
            }
        };
        if agreed_payer == Some(Payer::User) && saved.is_none() {
            return Err(unavailable(format!("Your key for {model} was removed during this job.")));
        }
        let model = model.parse::<ModelName>().map_err(|error| unavailable(error.to_string()))?;
        match endpoint_or_shared(&self.store, &self.sealer, &self.catalog, account.is_operator, &model, saved).await {
            Err(CommandError::Model(error)) => Err(unavailable(error.to_string())),
            endpoint => Ok(endpoint?),
        }
    }
}
