//! The places at which the caller is told that work has ended or needs them.

use axum::{Json, extract::State, http::StatusCode};
use siesta_commands::channels;
use siesta_events::ChannelId;

use crate::{
    Shared,
    auth::Caller,
    extract::{Body, Id},
    problem::ApiResult,
    wire::{Channel, ChannelCreated, ChannelList, NewChannel},
};

#[utoipa::path(get, path = "/api/me/notifications", operation_id = "listChannels",
    responses((status = 200, body = ChannelList)))]
pub async fn list(State(server): State<Shared>, Caller(user): Caller) -> ApiResult<Json<ChannelList>> {
    let channels = server.store.channels(user.id).await?.into_iter().map(|row| Channel {
        channel_id: row.id,
        kind: row.kind,
        label: row.label,
        created_at: row.created_at,
        delivered_at: row.delivered_at,
        failure: row.failure,
    });
    Ok(Json(ChannelList {
        channels: channels.collect(),
        push_key: server.channels.public_push_key(),
        sends_mail: server.channels.sends_mail,
    }))
}

/// Adds a browser, a mailbox or a webhook. An address passes the same rule as a git remote's.
#[utoipa::path(post, path = "/api/me/notifications", operation_id = "addChannel", request_body = NewChannel,
    responses((status = 201, body = ChannelCreated)))]
pub async fn add(
    State(server): State<Shared>,
    Caller(user): Caller,
    Body(NewChannel { kind, address, keys }): Body<NewChannel>,
) -> ApiResult<(StatusCode, Json<ChannelCreated>)> {
    let new = channels::NewChannel { kind, address, keys: keys.map(|keys| (keys.p256dh, keys.auth)) };
    let (channel_id, secret) = server.channels.add(&user, new).await?;
    Ok((StatusCode::CREATED, Json(ChannelCreated { channel_id, secret })))
}

#[utoipa::path(delete, path = "/api/me/notifications/{channelId}", operation_id = "removeChannel",
    params(("channelId" = ChannelId, Path)), responses((status = 204)))]
pub async fn remove(
    State(server): State<Shared>,
    Caller(user): Caller,
    Id(id): Id<ChannelId>,
) -> ApiResult<StatusCode> {
    server.channels.remove(&user, id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Has a test sent, once. The channel's `deliveredAt` or `failure` then says what came of it.
#[utoipa::path(post, path = "/api/me/notifications/{channelId}/test", operation_id = "testChannel",
    params(("channelId" = ChannelId, Path)), responses((status = 202)))]
pub async fn test(State(server): State<Shared>, Caller(user): Caller, Id(id): Id<ChannelId>) -> ApiResult<StatusCode> {
    server.channels.test(&user, id).await?;
    Ok(StatusCode::ACCEPTED)
}
