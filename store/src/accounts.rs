//! Making a user, and the ways in which each is recognised: a password, or an identity at an OpenID provider.

use siesta_events::UserId;

use crate::{
    Result, Store, StoreError, User, invitations,
    users::{email_taken, query_users},
};

pub struct Identity {
    pub issuer: String,
    pub subject: String,
}

pub enum Credential<'a> {
    PasswordHash(&'a str),
    Identity(&'a Identity),
}

impl Store {
    /// An invitation is used up only if the user is made.
    pub async fn create_user(&self, email: &str, credential: Credential<'_>, invitation: Option<&str>) -> Result<User> {
        let mut tx = self.pool.begin().await?;
        if let Some(code) = invitation {
            invitations::redeem(&mut tx, code, email).await?;
        }
        let (password_hash, identity) = match credential {
            Credential::PasswordHash(hash) => (Some(hash), None),
            Credential::Identity(identity) => (None, Some(identity)),
        };
        let create = query_users!(
            with "WITH u AS (
                      INSERT INTO users (id, operator, email, password_hash) VALUES ($1, false, $2, $3) RETURNING *
                  ), linked AS (INSERT INTO identities SELECT $4::text, $5, $1 WHERE $4 IS NOT NULL)"
            from "u",
            UserId::random().0,
            email,
            password_hash,
            identity.map(|identity| &identity.issuer),
            identity.map(|identity| &identity.subject),
        );
        let user = create.fetch_one(&mut *tx).await.map_err(email_taken)?;
        tx.commit().await?;
        Ok(user)
    }

    /// Returns the user, and the hash of their password if they have one.
    pub async fn user_by_email(&self, email: &str) -> Result<Option<(User, Option<String>)>> {
        // The user is read first. If the password changes in between, their access version is then an ended one.
        let user = query_users!(from "users u WHERE email = $1", email).fetch_optional(&self.pool).await?;
        let Some(user) = user else { return Ok(None) };
        let hash = sqlx::query_scalar!("SELECT password_hash FROM users WHERE id = $1", user.id.0);
        Ok(Some((user, hash.fetch_one(&self.pool).await?)))
    }

    /// An email that someone has been invited under is taken too, since projects are about to be shared with it.
    pub async fn set_email(&self, user: &User, email: &str, invitation: Option<&str>) -> Result<()> {
        let mut tx = self.begin_as(user).await?;
        if let Some(code) = invitation {
            invitations::redeem(&mut tx, code, email).await?;
        }
        let query = sqlx::query!(
            "UPDATE users SET email = $2
             WHERE id = $1 AND NOT EXISTS (SELECT FROM invitations WHERE email = $2 AND expires_at > now())",
            user.id.0,
            email
        );
        if query.execute(&mut *tx).await.map_err(email_taken)?.rows_affected() == 0 {
            return Err(StoreError::EmailTaken);
        }
        // Otherwise a user could gather strangers' addresses, and have Siesta mail them all.
        if !user.operator && user.email.as_deref() != Some(email) {
            sqlx::query!("DELETE FROM channels WHERE user_id = $1 AND kind = 'mail'", user.id.0)
                .execute(&mut *tx)
                .await?;
        }
        Ok(tx.commit().await?)
    }

    pub async fn user_by_identity(&self, Identity { issuer, subject }: &Identity) -> Result<Option<User>> {
        let query = query_users!(
            from "identities i JOIN users u ON u.id = i.user_id WHERE i.issuer = $1 AND i.subject = $2",
            issuer,
            subject,
        );
        Ok(query.fetch_optional(&self.pool).await?)
    }

    /// An identity that is someone's already stays theirs.
    pub async fn link_identity(&self, user: &User, Identity { issuer, subject }: &Identity) -> Result<()> {
        let mut tx = self.begin_as(user).await?;
        let query = sqlx::query!(
            "INSERT INTO identities VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
            issuer,
            subject,
            user.id.0
        );
        query.execute(&mut *tx).await?;
        Ok(tx.commit().await?)
    }

    pub async fn has_identity(&self, user: UserId) -> Result<bool> {
        let query =
            sqlx::query_scalar!(r#"SELECT EXISTS (SELECT FROM identities WHERE user_id = $1) AS "found!""#, user.0);
        Ok(query.fetch_one(&self.pool).await?)
    }
}
