//! What the operator pays for each user. A call counts as its estimate from its claim on, and stays so if it is lost.

use std::collections::HashMap;

use siesta_events::UserId;

use crate::{Result, Store, StoreError, User, UserLimits};

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Allowance {
    /// The operator has no limit.
    pub usd: Option<f64>,
    pub spent_usd: f64,
}

impl UserLimits {
    pub fn allowance_of(&self, user: &User) -> Option<f64> {
        (!user.operator).then_some(user.allowance_usd.unwrap_or(self.allowance_usd))
    }
}

impl Allowance {
    /// What the user is told once nothing is left.
    pub fn refusal(self) -> Option<String> {
        self.usd.filter(|usd| self.spent_usd >= *usd).map(|usd| {
            format!(
                "You have used ${:.2} of this month's ${usd:.2} of the operator's models. Add a key of your own in the \
                 model settings, or ask an admin for more.",
                self.spent_usd
            )
        })
    }
}

impl Store {
    /// The user's allowance for this calendar month, in UTC.
    pub async fn allowance(&self, user: UserId, limits: &UserLimits) -> Result<Allowance> {
        let query = sqlx::query_as!(
            Allowance,
            r#"SELECT CASE WHEN NOT operator THEN coalesce(allowance_usd, $2) END AS usd,
                      (SELECT coalesce(sum(usd), 0) FROM charges
                       WHERE user_id = $1 AND at >= date_trunc('month', now(), 'UTC')) AS "spent_usd!"
               FROM users WHERE id = $1"#,
            user.0,
            limits.allowance_usd,
        );
        query.fetch_optional(&self.pool).await?.ok_or(StoreError::NotFound)
    }

    /// What the operator has paid for each user in this calendar month.
    pub async fn charges_by_user(&self) -> Result<HashMap<UserId, f64>> {
        let query = sqlx::query!(
            r#"SELECT user_id, sum(usd) AS "usd!" FROM charges
               WHERE at >= date_trunc('month', now(), 'UTC') GROUP BY user_id"#
        );
        Ok(query.fetch_all(&self.pool).await?.into_iter().map(|row| (UserId(row.user_id), row.usd)).collect())
    }
}
