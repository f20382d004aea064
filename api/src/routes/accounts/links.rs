//! The links that admins hand out: reset links and invitations. Each lasts only as long as its maker's right to make it.

use std::time::Duration;

use axum::{Json, extract::State, http::StatusCode};
use siesta_events::{InvitationId, TokenId, UserId};

use super::admin::require_another;
use crate::{
    Shared,
    auth::{Admin, passwords},
    extract::{Body, Id},
    problem::{ApiResult, Problem},
    wire::{Invitation, InvitationCreated, InvitationList, NewInvitation, Reset, ResetCreated, ResetList, Signup},
};

const INVITATION_LASTS: Duration = Duration::from_secs(7 * 24 * 3600);
const RESET_LASTS: Duration = Duration::from_secs(24 * 3600);

/// A code with which that user's password can be set once. It ends any earlier one for them.
#[utoipa::path(post, path = "/api/admin/users/{userId}/reset", operation_id = "createReset",
    params(("userId" = UserId, Path)), responses((status = 201, body = ResetCreated)))]
pub async fn create_reset(
    State(server): State<Shared>,
    Admin(admin): Admin,
    Id(user): Id<UserId>,
) -> ApiResult<(StatusCode, Json<ResetCreated>)> {
    if require_another(&server, &admin, user).await?.disabled {
        return Err(Problem::forbidden("disabled", "This account is disabled. Enable it first."));
    }
    let (made, code) = server.store.create_reset(&admin, user, RESET_LASTS).await?;
    tracing::info!(admin = %admin.id, %user, "an admin made a reset link");
    Ok((StatusCode::CREATED, Json(ResetCreated { reset_id: made.id, code, expires_at: made.expires_at })))
}

/// The reset links that can still be used, without their codes.
#[utoipa::path(get, path = "/api/admin/resets", operation_id = "listResets", responses((status = 200, body = ResetList)))]
pub async fn resets(State(server): State<Shared>, _: Admin) -> ApiResult<Json<ResetList>> {
    let open = server.store.resets().await?.into_iter().map(|open| Reset {
        reset_id: open.id,
        user_id: open.user,
        made_by: open.made_by,
        expires_at: open.expires_at,
    });
    Ok(Json(ResetList { resets: open.collect() }))
}

/// Withdraws a reset link.
#[utoipa::path(delete, path = "/api/admin/resets/{resetId}", operation_id = "withdrawReset",
    params(("resetId" = TokenId, Path)), responses((status = 204)))]
pub async fn withdraw_reset(State(server): State<Shared>, _: Admin, Id(reset): Id<TokenId>) -> ApiResult<StatusCode> {
    server.store.withdraw_reset(reset).await.map_err(Problem::or_not_found("reset link"))?;
    Ok(StatusCode::NO_CONTENT)
}

/// The invitations that can still be used, without their codes.
#[utoipa::path(get, path = "/api/admin/invitations", operation_id = "listInvitations",
    responses((status = 200, body = InvitationList)))]
pub async fn invitations(State(server): State<Shared>, _: Admin) -> ApiResult<Json<InvitationList>> {
    let open = server.store.invitations().await?.into_iter();
    let open = open.map(|open| Invitation {
        invitation_id: open.id,
        email: open.email,
        made_by: open.made_by,
        expires_at: open.expires_at,
    });
    Ok(Json(InvitationList { invitations: open.collect() }))
}

/// A code that makes one account. One for an email ends any earlier one for it.
#[utoipa::path(post, path = "/api/admin/invitations", operation_id = "invite", request_body = NewInvitation,
    responses((status = 201, body = InvitationCreated)))]
pub async fn invite(
    State(server): State<Shared>,
    Admin(admin): Admin,
    Body(new): Body<NewInvitation>,
) -> ApiResult<(StatusCode, Json<InvitationCreated>)> {
    if server.access.signup == Signup::Closed
        && server.access.oidc.as_ref().is_none_or(|by| by.signup == Signup::Closed)
    {
        return Err(Problem::forbidden("signup_closed", "Nobody can sign up. Start Siesta with SIESTA_SIGNUP=invite."));
    }
    let email =
        new.email.as_deref().filter(|email| !email.trim().is_empty()).map(passwords::plain_email).transpose()?;
    let (made, code) = server.store.invite(&admin, email, INVITATION_LASTS).await?;
    Ok((StatusCode::CREATED, Json(InvitationCreated { invitation_id: made.id, code, expires_at: made.expires_at })))
}

/// Withdraws an invitation.
#[utoipa::path(delete, path = "/api/admin/invitations/{invitationId}", operation_id = "withdrawInvitation",
    params(("invitationId" = InvitationId, Path)), responses((status = 204)))]
pub async fn withdraw_invitation(
    State(server): State<Shared>,
    _: Admin,
    Id(invitation): Id<InvitationId>,
) -> ApiResult<StatusCode> {
    server.store.withdraw_invitation(invitation).await.map_err(Problem::or_not_found("invitation"))?;
    Ok(StatusCode::NO_CONTENT)
}
