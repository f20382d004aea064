//! What the operator pays for each user. A call counts as its estimate from its claim on, and stays so if it is lost.

use siesta_events::{Body, Event, Payer, UserId};
use sqlx::{PgConnection, Row};

use crate::{Result, Store, User, UserLimits};

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Allowance {
    /// `None` for the operator.
    pub usd: Option<f64>,
    pub spent_usd: f64,
}

impl UserLimits {
    pub fn allowance_of(&self, user: &User) -> Option<f64> {
        (!user.operator).then_some(user.allowance_usd.unwrap_or(self.allowance_usd))
    }
}

impl Allowance {
    /// For the user, once nothing is left.
    pub fn refusal(self) -> Option<String> {
        self.usd.filter(|usd| self.spent_usd >= *usd).map(|usd| {
            format!(
                "You have used this month's ${usd:.2} of the operator's models. Add a key of your own in the model \
                 settings, or ask an admin for more."
            )
        })
    }
}

impl Store {
    /// For this calendar month, in UTC.
    pub async fn allowance(&self, user: UserId, limits: &UserLimits) -> Result<Allowance> {
        let query = sqlx::query(
            "SELECT *, (
                 SELECT coalesce(sum(usd), 0) FROM charges WHERE user_id = $1 AND at >= date_trunc('month', now(), 'UTC')
             ) AS charged FROM users WHERE id = $1",
        );
        let row = query.bind(user.0).fetch_one(&self.pool).await?;
        Ok(Allowance { usd: limits.allowance_of(&User::from_row(&row)?), spent_usd: row.try_get("charged")? })
    }
}

/// For new events only: what a branch inherits was paid for once.
pub(crate) async fn record(db: &mut PgConnection, event: &Event) -> Result<()> {
    let (statement, effect, usd) = match &event.body {
        Body::ModelCall(call) if call.payer == Payer::Operator => (
            "INSERT INTO charges (session_id, effect_id, user_id, usd)
             SELECT $1, $2, p.owner_id, $3 FROM sessions s JOIN projects p ON p.id = s.project_id WHERE s.id = $1
             ON CONFLICT DO NOTHING",
            &call.call_id,
            call.estimated_cost_usd,
        ),
        Body::ModelResult(result) => {
            ("UPDATE charges SET usd = $3 WHERE session_id = $1 AND effect_id = $2", &result.call_id, result.cost_usd)
        }
        _ => return Ok(()),
    };
    sqlx::query(statement).bind(event.session_id.0).bind(&effect.0).bind(usd.unwrap_or(0.0)).execute(db).await?;
    Ok(())
}
