//! The accounts that a project is shared with.

use axum::{Json, extract::State, http::StatusCode};
use serde::Deserialize;
use siesta_commands::{members, sessions};
use siesta_events::{ProjectId, Role, UserId};
use utoipa::IntoParams;

use crate::{
    Server, Shared,
    extract::{Body, Id, OwnedProject, Query, ViewedProject, require},
    problem::ApiResult,
    wire::{Member, MemberList, NewMember},
};

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase")]
#[into_params(parameter_in = Query)]
pub struct Removal {
    /// Leave the previews at the addresses that the member knows.
    #[serde(default)]
    #[param(required = false)]
    keep_addresses: bool,
}

/// Everyone who may open the project.
#[utoipa::path(get, path = "/api/projects/{id}/members", operation_id = "listMembers", params(("id" = ProjectId, Path)),
    responses((status = 200, body = MemberList)))]
pub async fn list(
    State(server): State<Shared>,
    ViewedProject(project, _): ViewedProject,
) -> ApiResult<Json<MemberList>> {
    members_of(&server, project.id).await
}

/// Shares the project with an account, or changes that account's role.
#[utoipa::path(post, path = "/api/projects/{id}/members", operation_id = "shareProject", params(("id" = ProjectId, Path)),
    request_body = NewMember, responses((status = 200, body = MemberList)))]
pub async fn share(
    State(server): State<Shared>,
    OwnedProject(project, _): OwnedProject,
    Body(NewMember { email, role }): Body<NewMember>,
) -> ApiResult<Json<MemberList>> {
    members::share(&server.queue, project.id, &email, role).await?;
    members_of(&server, project.id).await
}

/// Takes a member's access back, stops their jobs, and gives the previews new addresses. A member may also leave, which
/// changes no address.
#[utoipa::path(delete, path = "/api/projects/{id}/members/{userId}", operation_id = "removeMember",
    params(("id" = ProjectId, Path), ("userId" = UserId, Path), Removal), responses((status = 204)))]
pub async fn remove(
    State(server): State<Shared>,
    ViewedProject(project, caller): ViewedProject,
    Id((_, member)): Id<(ProjectId, UserId)>,
    Query(removal): Query<Removal>,
) -> ApiResult<StatusCode> {
    if member != caller.id {
        require(project.role, Role::Owner)?;
    }
    members::remove(&server.queue, project.id, member).await?;
    if member != caller.id && !removal.keep_addresses {
        for branch in server.store.branches(project.id).await? {
            let session = server.store.session_for(&caller, branch.session).await?;
            sessions::replace_address(
                &server.queue,
                &server.apps.sandboxes,
                &server.sealer,
                &server.previews,
                &session,
            )
            .await?;
        }
    }
    Ok(StatusCode::NO_CONTENT)
}

async fn members_of(server: &Server, project: ProjectId) -> ApiResult<Json<MemberList>> {
    let members = server.store.members(project).await?.into_iter();
    let members = members.map(|member| Member { user_id: member.user, email: member.email, role: member.role });
    Ok(Json(MemberList { members: members.collect() }))
}
