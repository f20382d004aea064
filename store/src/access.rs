//! Taking access back: what ends when a password is replaced, or a user is demoted or disabled.
//!
//! Each of these locks the user's row and raises its `access_version`. Whatever issues a cookie, a token or a link
//! holds that row at the version which its request was admitted with. So nothing that was under way outlives the
//! change.

use siesta_events::UserId;
use sqlx::{PgConnection, PgTransaction};

use crate::{
    Result, Store, StoreError, User, hash,
    users::{email_taken, query_users},
};

/// What a new password does to a user's API tokens, their linked identities, their notification channels, and the links
/// that they made as an admin.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OtherAccess {
    End,
    Keep,
}

impl Store {
    /// A transaction in which to issue something on `user`'s authority. Their access cannot change until it ends.
    pub(crate) async fn begin_as(&self, user: &User) -> Result<PgTransaction<'static>> {
        let mut tx = self.pool.begin().await?;
        let query = sqlx::query!(
            "SELECT id FROM users WHERE id = $1 AND access_version = $2 AND NOT disabled FOR NO KEY UPDATE",
            user.id.0,
            user.access_version
        );
        query.fetch_optional(&mut *tx).await?.ok_or(StoreError::AccessEnded)?;
        Ok(tx)
    }

    /// Always ends the user's cookies and any reset link for them. `email` is taken only by an account that has none.
    pub async fn set_password(
        &self,
        user: &User,
        password_hash: &str,
        email: &str,
        others: OtherAccess,
    ) -> Result<User> {
        let mut tx = self.begin_as(user).await?;
        let user = replace_password(&mut tx, user.id, password_hash, Some(email), others).await?;
        tx.commit().await?;
        Ok(user)
    }

    /// Uses a reset link up, and leaves the new password as the only way in. It returns `None` if the link cannot be
    /// used.
    pub async fn reset_password(&self, code: &str, password_hash: &str) -> Result<Option<User>> {
        let Some(user) = self.user_by_reset(code).await? else { return Ok(None) };
        let mut tx = self.begin_as(&user).await?;
        let redeem = sqlx::query!("DELETE FROM tokens WHERE hash = $1", hash(code));
        if redeem.execute(&mut *tx).await?.rows_affected() == 0 {
            return Ok(None);
        }
        let user = replace_password(&mut tx, user.id, password_hash, None, OtherAccess::End).await?;
        tx.commit().await?;
        Ok(Some(user))
    }

    /// Changes what is given, and leaves the rest. What a demotion or a disabling ends does not come back if it is
    /// undone.
    pub async fn change_user(
        &self,
        user: UserId,
        admin: Option<bool>,
        disabled: Option<bool>,
        allowance_usd: Option<Option<f64>>,
    ) -> Result<()> {
        let mut tx = self.pool.begin().await?;
        let before = sqlx::query!("SELECT admin, disabled FROM users WHERE id = $1 FOR NO KEY UPDATE", user.0);
        let before = before.fetch_one(&mut *tx).await?;
        // Enabling counts too, because an earlier release kept the tokens of the users whom it disabled.
        let signs_out = disabled.is_some_and(|disabled| disabled != before.disabled);
        let ends_links = before.admin && (signs_out || admin == Some(false));

        let update = sqlx::query!(
            "UPDATE users SET admin = coalesce($2, admin), disabled = coalesce($3, disabled),
                              allowance_usd = CASE WHEN $4 THEN $5 ELSE allowance_usd END,
                              access_version = access_version + $6
             WHERE id = $1",
            user.0,
            admin,
            disabled,
            allowance_usd.is_some(),
            allowance_usd.flatten(),
            i32::from(signs_out || ends_links)
        );
        update.execute(&mut *tx).await?;
        if signs_out {
            end_tokens(&mut tx, user, &["browser", "api"]).await?;
        }
        // Until now a reset link was kept, of no use but to tell whoever opens it that the account is disabled.
        if signs_out && before.disabled {
            end_tokens(&mut tx, user, &["reset"]).await?;
        }
        if ends_links {
            end_links_made_by(&mut tx, user).await?;
        }
        Ok(tx.commit().await?)
    }
}

async fn replace_password(
    db: &mut PgConnection,
    user: UserId,
    password_hash: &str,
    email: Option<&str>,
    others: OtherAccess,
) -> Result<User> {
    end_tokens(db, user, &["browser", "reset"]).await?;
    if others == OtherAccess::End {
        end_tokens(db, user, &["api"]).await?;
        sqlx::query!("DELETE FROM identities WHERE user_id = $1", user.0).execute(&mut *db).await?;
        // Whoever had the account may have added one of their own.
        sqlx::query!("DELETE FROM channels WHERE user_id = $1", user.0).execute(&mut *db).await?;
    }
    let update = query_users!(
        with "WITH u AS (
                  UPDATE users SET password_hash = $2, email = coalesce(email, $3), access_version = access_version + 1
                  WHERE id = $1 RETURNING *
              )"
        from "u",
        user.0,
        password_hash,
        email,
    );
    let user = update.fetch_one(&mut *db).await.map_err(email_taken)?;
    if others == OtherAccess::End && user.admin {
        end_links_made_by(db, user.id).await?;
    }
    Ok(user)
}

async fn end_tokens(db: &mut PgConnection, user: UserId, kinds: &[&str]) -> Result<()> {
    sqlx::query!("DELETE FROM tokens WHERE user_id = $1 AND kind = ANY($2)", user.0, kinds as _).execute(db).await?;
    Ok(())
}

/// A link whose maker is not known may be theirs, so it ends too.
async fn end_links_made_by(db: &mut PgConnection, admin: UserId) -> Result<()> {
    let query = sqlx::query!(
        "WITH ended AS (DELETE FROM invitations WHERE coalesce(made_by = $1, true))
         DELETE FROM tokens WHERE kind = 'reset' AND coalesce(made_by = $1, true)",
        admin.0
    );
    query.execute(db).await?;
    Ok(())
}
