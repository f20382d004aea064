//! What admins do. None of it shows them anyone's projects.

use axum::{Json, extract::State, http::StatusCode};
use siesta_events::UserId;
use siesta_store::{StoreError, User};

use crate::{
    Server, Shared,
    auth::Admin,
    extract::{Body, Id},
    problem::{ApiResult, Problem},
    wire::{Account, AccountChanges, AccountList},
};

/// Every account, oldest first.
#[utoipa::path(get, path = "/api/admin/users", operation_id = "listUsers", responses((status = 200, body = AccountList)))]
pub async fn users(State(server): State<Shared>, _: Admin) -> ApiResult<Json<AccountList>> {
    let charges = server.store.charges_by_user().await?;
    let users = server.store.users().await?.into_iter().map(|user| Account {
        allowance_usd: server.limits.allowance_of(&user),
        has_own_allowance: user.allowance_usd.is_some(),
        allowance_spent_usd: charges.get(&user.id).copied().unwrap_or(0.0),
        user_id: user.id,
        email: user.email,
        operator: user.operator,
        admin: user.admin,
        disabled: user.disabled,
        created_at: user.created_at,
    });
    Ok(Json(AccountList { users: users.collect() }))
}

/// Changes what is given. A disabled user loses their cookies and tokens for good, and their jobs call no model again.
/// An admin who is demoted or disabled loses the links that they made.
#[utoipa::path(patch, path = "/api/admin/users/{userId}", operation_id = "changeUser",
    params(("userId" = UserId, Path)), request_body = AccountChanges, responses((status = 204)))]
pub async fn change_user(
    State(server): State<Shared>,
    Admin(admin): Admin,
    Id(user): Id<UserId>,
    Body(changes): Body<AccountChanges>,
) -> ApiResult<StatusCode> {
    require_another(&server, &admin, user).await?;
    if changes.allowance_usd.flatten().is_some_and(|usd| usd < 0.0) {
        let detail = "An allowance is a number of dollars, 0 or more, or null for the server's default.";
        return Err(Problem::invalid("invalid_allowance", detail));
    }
    server.store.change_user(user, changes.admin, changes.disabled, changes.allowance_usd).await?;
    Ok(StatusCode::NO_CONTENT)
}

pub(super) async fn require_another(server: &Server, admin: &User, user: UserId) -> ApiResult<User> {
    match server.store.user(user).await {
        Ok(user) if user.operator || user.id == admin.id => Err(Problem::forbidden(
            "protected_account",
            "An admin changes neither the operator's account nor their own.",
        )),
        Err(StoreError::NotFound) => Err(Problem::not_found("user")),
        found => Ok(found?),
    }
}
