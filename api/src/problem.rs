//! Errors as RFC 9457 problem documents. A `code` is a promise to programs, so none is ever renamed.

use std::time::Duration;

use axum::{
    Json,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use siesta_agent::models::SetupError;
use siesta_commands::{CommandError, DispatchError};
use siesta_history::{HistoryError, RemoteError};
use siesta_sandbox::SandboxError;
use siesta_store::StoreError;

use crate::wire::ProblemDocument;

/// Nobody knows when a job will end, so this is only a polite pace.
const ASK_FOR_A_SANDBOX_AFTER: Duration = Duration::from_secs(14);

#[derive(Debug)]
pub struct Problem {
    status: StatusCode,
    code: &'static str,
    detail: String,
    retry_after: Option<Duration>,
}

pub type ApiResult<T> = Result<T, Problem>;

impl Problem {
    pub fn new(status: StatusCode, code: &'static str, detail: impl Into<String>) -> Self {
        Self { status, code, detail: detail.into(), retry_after: None }
    }

    pub fn invalid(code: &'static str, detail: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, code, detail)
    }

    pub fn not_found(what: &str) -> Self {
        Self::new(StatusCode::NOT_FOUND, "not_found", format!("There is no such {what}."))
    }

    /// Says what was missing, if that is why the store failed.
    pub fn or_not_found(what: &'static str) -> impl FnOnce(StoreError) -> Self {
        move |error| if matches!(error, StoreError::NotFound) { Self::not_found(what) } else { error.into() }
    }

    pub fn method_not_allowed() -> Self {
        Self::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", "This route does not take that method.")
    }

    pub fn conflict(code: &'static str, detail: impl Into<String>) -> Self {
        Self::new(StatusCode::CONFLICT, code, detail)
    }

    pub fn too_large(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", detail)
    }

    pub fn forbidden(code: &'static str, detail: impl Into<String>) -> Self {
        Self::new(StatusCode::FORBIDDEN, code, detail)
    }

    pub fn too_many(code: &'static str, detail: impl Into<String>, retry_after: Duration) -> Self {
        Self { retry_after: Some(retry_after), ..Self::new(StatusCode::TOO_MANY_REQUESTS, code, detail) }
    }

    pub fn rate_limited(what: &str, wait: Duration) -> Self {
        let detail = format!("There have been too many {what}. Try again in {} min.", wait.as_secs() / 60 + 1);
        Self::too_many("rate_limited", detail, wait)
    }

    pub fn code(&self) -> &'static str {
        self.code
    }

    /// The cause is for the operator's log: it may name hosts and paths.
    pub fn unavailable(what: &str, cause: impl std::fmt::Display) -> Self {
        tracing::warn!(%cause, "{what} is unavailable");
        Self::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "unavailable",
            format!("Siesta cannot reach {what} just now. Try again."),
        )
    }

    pub fn disk_full() -> Self {
        Self::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "unavailable",
            "The server's disk is full. Jobs wait until it has room.",
        )
    }

    pub fn internal(cause: impl std::fmt::Display) -> Self {
        tracing::error!(%cause, "a request failed");
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "internal", "Siesta failed. Its log says why.")
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let document = ProblemDocument {
            r#type: "about:blank".into(),
            title: self.status.canonical_reason().unwrap_or_default().into(),
            status: self.status.as_u16(),
            code: self.code.into(),
            detail: self.detail,
        };
        let challenge = (self.status == StatusCode::UNAUTHORIZED).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
        let wait = self.retry_after.map(|wait| [(header::RETRY_AFTER, wait.as_secs() + 1)]);
        (self.status, [(header::CONTENT_TYPE, "application/problem+json")], challenge, wait, Json(document))
            .into_response()
    }
}

impl From<CommandError> for Problem {
    fn from(error: CommandError) -> Self {
        use CommandError::*;
        let detail = error.to_string();
        match error {
            NotFound(what) => Self::not_found(what),
            Busy => Self::conflict("busy", detail),
            KeyReused => Self::conflict("idempotency_conflict", detail),
            TooLong => Self::too_large(detail),
            RateLimited { what, wait } => Self::rate_limited(what, wait),
            TooManySandboxes(_) => Self::too_many("too_many_sandboxes", detail, ASK_FOR_A_SANDBOX_AFTER),
            InvalidName(_) => Self::invalid("invalid_name", detail),
            EmptyMessage => Self::invalid("empty_message", detail),
            NotAllowed(why) => Self::forbidden("not_allowed", why),
            InvalidMember(why) => Self::invalid("invalid_member", why),
            NotQueued => Self::conflict("not_queued", detail),
            NoPlan | ReplacedPlan => Self::conflict("no_plan", detail),
            NoOpenPlan => Self::conflict("no_open_plan", detail),
            InvalidPlan(_) => Self::invalid("invalid_plan", detail),
            NothingToContinue => Self::conflict("nothing_to_continue", detail),
            NotVerified => Self::conflict("not_verified", detail),
            InvalidChannel(_) => Self::invalid("invalid_channel", detail),
            PlanInPlanMode => Self::invalid("invalid_mode", detail),
            AlreadyAnswered(_) | JobStopped => Self::conflict("already_answered", detail),
            NoModel => Self::invalid("no_model", detail),
            DemoOnly => Self::invalid("demo_only", detail),
            AllowanceSpent(_) => Self::new(StatusCode::PAYMENT_REQUIRED, "allowance_spent", detail),
            InvalidPath(_) => Self::invalid("invalid_path", detail),
            HoldsEnvValue { .. } => Self::invalid("holds_env_value", detail),
            StaleEdit | StalePlan(_) => Self::conflict("stale", detail),
            NotACheckpoint => Self::conflict("not_a_checkpoint", detail),
            NotABoundary { .. } => Self::invalid("not_a_boundary", detail),
            InvalidSite(_) => Self::invalid("invalid_site", detail),
            WouldLoseData(_) => Self::conflict("would_lose_data", detail),
            ReleaseFailed(_) => Self::conflict("release_failed", detail),
            NoDataThen => Self::invalid("no_data_then", detail),
            RestoreFailed(_) => Self::conflict("restore_failed", detail),
            InvalidBranch => Self::invalid("invalid_branch", detail),
            NotFastForward(_) => Self::conflict("not_fast_forward", detail),
            NoRemote => Self::invalid("no_remote", detail),
            UrlTooLong(_) => Self::invalid("invalid_url", detail),
            UnrelatedHistories(_) => Self::conflict("unrelated_histories", detail),
            InvalidPull(_) => Self::invalid("invalid_pull", detail),
            HoldsSecrets(_) => Self::conflict("holds_secrets", detail),
            ForbiddenAddress { .. } => Self::forbidden("forbidden_address", detail),
            Unavailable { what, cause } => Self::unavailable(what, cause),
            Internal(cause) => Self::internal(cause),
            Model(error) => error.into(),
            Store(error) => error.into(),
            History(error) => error.into(),
            Dispatch(error) => error.into(),
        }
    }
}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::NotFound => Self::not_found("project or session"),
            StoreError::Busy => CommandError::Busy.into(),
            StoreError::Conflict(_) => CommandError::KeyReused.into(),
            StoreError::EmailTaken => Self::conflict("email_taken", "An account has this email already. Sign in."),
            StoreError::AddressTaken => Self::conflict("address_taken", "Another app has that name or domain."),
            StoreError::NotInvited => Self::forbidden(
                "invalid_invitation",
                "This invitation has been used, withdrawn or replaced, has expired, or is for another email. Ask an admin for a new one.",
            ),
            StoreError::AccessEnded => Self::new(
                StatusCode::UNAUTHORIZED,
                "unauthenticated",
                "This account's password or rights have just changed. Sign in again.",
            ),
            StoreError::Unsealable => Self::invalid("model_key_unreadable", format!("Save the key again: {error}.")),
            outage if outage.is_outage() => Self::unavailable("its database", outage),
            other => Self::internal(other),
        }
    }
}

impl From<HistoryError> for Problem {
    fn from(error: HistoryError) -> Self {
        match error {
            HistoryError::Refused(why) => Self::invalid("invalid_import", format!("This cannot be imported: {why}.")),
            HistoryError::TooLarge(why) => Self::too_large(format!("This is too large: {why}.")),
            HistoryError::Remote(error) => match error {
                RemoteError::NotHttp | RemoteError::TokenInTheClear => Self::invalid("invalid_url", error.to_string()),
                RemoteError::ForbiddenAddress(_) => Self::forbidden("forbidden_address", error.to_string()),
                RemoteError::TooLarge(_) => Self::too_large(error.to_string()),
                RemoteError::NoBranch(_) => Self::invalid("invalid_branch", error.to_string()),
                RemoteError::Failed(_)
                | RemoteError::Unreachable(_)
                | RemoteError::Denied(_)
                | RemoteError::PushRefused(_) => Self::invalid("remote_failed", error.to_string()),
            },
            other => Self::unavailable("the project's history", other),
        }
    }
}

impl From<SandboxError> for Problem {
    fn from(error: SandboxError) -> Self {
        match error {
            SandboxError::Gone => Self::conflict("not_running", "The app is not running. Open it, and try again."),
            SandboxError::NotFound(detail) => Self::new(StatusCode::NOT_FOUND, "not_found", detail),
            SandboxError::Refused(why) => Self::conflict("unreadable_data", format!("Siesta cannot do that: {why}.")),
            other => Self::unavailable("the app's sandbox", other),
        }
    }
}

impl From<DispatchError> for Problem {
    fn from(error: DispatchError) -> Self {
        Self::unavailable("a worker", error)
    }
}

impl From<SetupError> for Problem {
    fn from(error: SetupError) -> Self {
        match error {
            SetupError::UnknownModel(_) => Self::invalid("unknown_model", error.to_string()),
            SetupError::NotShared(_) => Self::forbidden("model_not_shared", error.to_string()),
            _ => Self::invalid("model_not_set_up", error.to_string()),
        }
    }
}
