//! What admins do. None of it shows them anyone's projects.

use std::time::Duration;

use axum::{Json, extract::State, http::StatusCode};
use siesta_events::{InvitationId, UserId};
use siesta_store::{StoreError, User};

use crate::{
    Server, Shared,
    auth::{Admin, passwords},
    extract::{Body, Id},
    problem::{Problem, Reply},
    wire::{
        Account, AccountChanges, AccountList, Invitation, InvitationCreated, InvitationList, NewInvitation,
        ResetCreated, Signup,
    },
};

const INVITATION_LASTS: Duration = Duration::from_secs(7 * 24 * 3600);
const RESET_LASTS: Duration = Duration::from_secs(24 * 3600);

/// Every account, oldest first.
#[utoipa::path(get, path = "/api/admin/users", operation_id = "listUsers", responses((status = 200, body = AccountList)))]
pub async fn users(State(server): State<Shared>, _: Admin) -> Reply<Json<AccountList>> {
    let users = server.store.users().await?.into_iter().map(|(user, allowance_spent_usd)| Account {
        allowance_usd: server.limits.allowance_of(&user),
        allowance_spent_usd,
        user_id: user.id,
        email: user.email,
        operator: user.operator,
        admin: user.admin,
        disabled: user.disabled,
        created_at: user.created_at,
    });
    Ok(Json(AccountList { users: users.collect() }))
}

/// Changes what is given. A disabled user is signed out everywhere, and their jobs call no model again.
#[utoipa::path(patch, path = "/api/admin/users/{userId}", operation_id = "changeUser",
    params(("userId" = UserId, Path)), request_body = AccountChanges, responses((status = 204)))]
pub async fn change_user(
    State(server): State<Shared>,
    Admin(admin): Admin,
    Id(user): Id<UserId>,
    Body(changes): Body<AccountChanges>,
) -> Reply<StatusCode> {
    require_another(&server, &admin, user).await?;
    if changes.allowance_usd.flatten().is_some_and(|usd| usd < 0.0) {
        let detail = "An allowance is a number of dollars, 0 or more, or null for the server's default.";
        return Err(Problem::invalid("invalid_allowance", detail));
    }
    server.store.change_user(user, changes.admin, changes.disabled, changes.allowance_usd).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// A code with which that user's password can be set once.
#[utoipa::path(post, path = "/api/admin/users/{userId}/reset", operation_id = "createReset",
    params(("userId" = UserId, Path)), responses((status = 201, body = ResetCreated)))]
pub async fn create_reset(
    State(server): State<Shared>,
    Admin(admin): Admin,
    Id(user): Id<UserId>,
) -> Reply<(StatusCode, Json<ResetCreated>)> {
    require_another(&server, &admin, user).await?;
    tracing::info!(admin = %admin.id, %user, "an admin made a reset link");
    let code = server.store.create_reset(user, RESET_LASTS).await?;
    Ok((StatusCode::CREATED, Json(ResetCreated { code, expires_at: chrono::Utc::now() + RESET_LASTS })))
}

/// Those that can still be used.
#[utoipa::path(get, path = "/api/admin/invitations", operation_id = "listInvitations",
    responses((status = 200, body = InvitationList)))]
pub async fn invitations(State(server): State<Shared>, _: Admin) -> Reply<Json<InvitationList>> {
    let open = server.store.invitations().await?.into_iter();
    let open = open.map(|open| Invitation { invitation_id: open.id, email: open.email, expires_at: open.expires_at });
    Ok(Json(InvitationList { invitations: open.collect() }))
}

/// A code that makes one account.
#[utoipa::path(post, path = "/api/admin/invitations", operation_id = "invite", request_body = NewInvitation,
    responses((status = 201, body = InvitationCreated)))]
pub async fn invite(
    State(server): State<Shared>,
    _: Admin,
    Body(new): Body<NewInvitation>,
) -> Reply<(StatusCode, Json<InvitationCreated>)> {
    if server.access.signup == Signup::Closed
        && server.access.oidc.as_ref().is_none_or(|by| by.signup == Signup::Closed)
    {
        return Err(Problem::forbidden("signup_closed", "Nobody can sign up. Start Siesta with SIESTA_SIGNUP=invite."));
    }
    let email =
        new.email.as_deref().filter(|email| !email.trim().is_empty()).map(passwords::plain_email).transpose()?;
    let (made, code) = server.store.invite(email, INVITATION_LASTS).await?;
    Ok((StatusCode::CREATED, Json(InvitationCreated { invitation_id: made.id, code, expires_at: made.expires_at })))
}

/// Withdraws an invitation.
#[utoipa::path(delete, path = "/api/admin/invitations/{invitationId}", operation_id = "withdrawInvitation",
    params(("invitationId" = InvitationId, Path)), responses((status = 204)))]
pub async fn withdraw(State(server): State<Shared>, _: Admin, Id(invitation): Id<InvitationId>) -> Reply<StatusCode> {
    let withdrawn = server.store.withdraw_invitation(invitation).await?;
    withdrawn.then_some(StatusCode::NO_CONTENT).ok_or_else(|| Problem::not_found("invitation"))
}

async fn require_another(server: &Server, admin: &User, user: UserId) -> Reply<()> {
    match server.store.user(user).await {
        Ok(user) if user.operator || user.id == admin.id => Err(Problem::forbidden(
            "protected_account",
            "An admin changes neither the operator's account nor their own.",
        )),
        Err(StoreError::NotFound) => Err(Problem::not_found("user")),
        found => Ok(found.map(drop)?),
    }
}
