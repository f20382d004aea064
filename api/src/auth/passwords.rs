//! What an email and a password must be, and Argon2id.

use argon2::{
    Argon2, Params,
    password_hash::{PasswordHasher, PasswordVerifier, phc::PasswordHash},
};
use tokio::sync::Semaphore;

use crate::problem::{ApiResult, Problem};

const LENGTHS: std::ops::RangeInclusive<usize> = 8..=1024;
const MAX_EMAIL_BYTES: usize = 254;

/// Each hash takes 7 MB and a core.
static HASHING: Semaphore = Semaphore::const_new(2);

/// The form in which it is stored.
pub fn plain_email(email: &str) -> ApiResult<String> {
    let email = email.trim().to_lowercase();
    let has_parts = email.rsplit_once('@').is_some_and(|(name, host)| !name.is_empty() && !host.is_empty());
    if !has_parts || email.len() > MAX_EMAIL_BYTES || email.contains(|c: char| c.is_whitespace() || c.is_control()) {
        return Err(Problem::invalid("invalid_email", "That is not an email address."));
    }
    Ok(email)
}

pub async fn hash(password: String) -> ApiResult<String> {
    if !LENGTHS.contains(&password.chars().count()) {
        let detail = format!("A password has {} to {} characters.", LENGTHS.start(), LENGTHS.end());
        return Err(Problem::invalid("weak_password", detail));
    }
    let hashed = off_thread(move || argon2().hash_password(password.as_bytes())).await?;
    Ok(hashed.map_err(Problem::internal)?.to_string())
}

/// With no hash it takes as long, so that the time does not tell who has an account.
pub async fn matches(password: String, hash: Option<String>) -> ApiResult<bool> {
    off_thread(move || match hash.as_deref().map(PasswordHash::new) {
        Some(Ok(hash)) => argon2().verify_password(password.as_bytes(), &hash).is_ok(),
        _ => {
            let _ = argon2().hash_password(password.as_bytes());
            false
        }
    })
    .await
}

/// Of OWASP's equally strong settings, the one that needs least memory. A stored hash names its own.
fn argon2() -> Argon2<'static> {
    Params::new(7 << 10, 5, 1, None).unwrap_or_default().into()
}

async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> ApiResult<T> {
    // The thread holds it, as a caller who hangs up does not stop the work.
    let permit = HASHING.acquire().await.map_err(Problem::internal)?;
    Ok(tokio::task::spawn_blocking(move || (work(), permit)).await.map_err(Problem::internal)?.0)
}
