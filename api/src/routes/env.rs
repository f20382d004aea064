//! The app's environment values. They go in, and only their names come out.

use std::collections::BTreeSet;

use axum::{Json, extract::State};
use siesta_events::{EnvScope, ProjectId};
use siesta_sandbox::could_be_secret;
use siesta_store::{Env, FormerEnv, scoped_name, split_scope};
use siesta_workflows::Maintenance;

use crate::{
    Shared,
    extract::{Body, OwnedProject, ViewedProject},
    problem::{ApiResult, Problem},
    wire::{EnvChanges, EnvNames},
};

const MAX_VALUES: usize = 50;
const MAX_FORMER_VALUES: usize = 100;
const MAX_NAME_BYTES: usize = 100;
const MAX_VALUE_BYTES: usize = 8 << 10;
/// The sandbox, the shell or the checks depend on these. They are compared in upper case.
const RESERVED: &[&str] = &[
    "PATH",
    "HOME",
    "CI",
    "PORT",
    "HOST",
    "ENV",
    "IFS",
    "SHELLOPTS",
    "CHROMIUM",
    "CHROMIUM_TURNED_OFF",
    "NODE_ENV",
    "NODE_OPTIONS",
    "NODE_EXTRA_CA_CERTS",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
];
const RESERVED_PREFIXES: &[&str] = &["LD_", "BASH", "NPM_CONFIG_", "PREVIEW_"];

/// The names that have a value.
#[utoipa::path(get, path = "/api/projects/{id}/env", operation_id = "listEnv", params(("id" = ProjectId, Path)),
    responses((status = 200, body = EnvNames)))]
pub async fn names(State(server): State<Shared>, ViewedProject(project, _): ViewedProject) -> Json<EnvNames> {
    let former_names = names_of(&project.env.open_former(&server.sealer));
    Json(listed(&project.env.open(&server.sealer), former_names))
}

/// Sets or removes values. A running preview restarts with them, or when the turn or job at work has ended. So does
/// a live app, and no request fails.
#[utoipa::path(patch, path = "/api/projects/{id}/env", operation_id = "changeEnv", params(("id" = ProjectId, Path)),
    request_body = EnvChanges, responses((status = 200, body = EnvNames)))]
pub async fn change(
    State(server): State<Shared>,
    OwnedProject(project, _): OwnedProject,
    Body(EnvChanges { values, forget, scope }): Body<EnvChanges>,
) -> ApiResult<Json<EnvNames>> {
    let scope = scope.unwrap_or_default();
    let mut former_names = Vec::new();
    let apply = |env: &mut Env, former: &mut FormerEnv| {
        let before = env.clone();
        for (name, value) in values.unwrap_or_default() {
            match value {
                Some(value) => env.insert(scoped_name(scope, &checked(name, &value)?), value),
                None => env.remove(&scoped_name(scope, &name)),
            };
        }
        retire(before, env, former);
        former.retain(|(name, _)| !forget.iter().flatten().any(|forgotten| forgotten == name));
        former_names = names_of(former);
        if env.len() > MAX_VALUES {
            Err(invalid(format!("An app may have at most {MAX_VALUES} values.")))
        } else {
            Ok(())
        }
    };
    let env = server.store.change_env(&server.sealer, project.id, apply).await?;
    server.apps.notify(project.id).await?;
    for branch in server.store.branches(project.id).await? {
        if server.store.session(branch.session).await?.sandbox.is_some() {
            let resume = Maintenance::Resume(branch.session);
            // The first may join one that has read the old values already.
            server.dispatcher.in_background(move |dispatcher| async move {
                dispatcher.run_maintenance(resume).await?;
                dispatcher.start_maintenance(resume).await
            });
        }
    }
    Ok(Json(listed(&env, former_names)))
}

fn listed(env: &Env, former_names: Vec<String>) -> EnvNames {
    let of = |wanted| {
        let names = env.keys().map(|name| split_scope(name)).filter(|(scope, _)| *scope == wanted);
        names.map(|(_, name)| name.into()).collect()
    };
    EnvNames {
        names: of(EnvScope::Both),
        preview_names: of(EnvScope::Preview),
        live_names: of(EnvScope::Live),
        former_names,
    }
}

/// A key that was replaced or removed may still work, and may still be in the app's data or logs, so it stays hidden.
fn retire(before: Env, now: &Env, former: &mut FormerEnv) {
    let before = before.into_iter().map(|(name, value)| (split_scope(&name).1.to_owned(), value));
    former.extend(before.filter(|(name, value)| could_be_secret(name, value)));
    former.retain(|(_, value)| !now.values().any(|current| current == value));
    former.drain(..former.len().saturating_sub(MAX_FORMER_VALUES));
}

fn names_of(former: &FormerEnv) -> Vec<String> {
    former.iter().map(|(name, _)| name.clone()).collect::<BTreeSet<_>>().into_iter().collect()
}

/// An error names no bad name, which may be a value pasted in the wrong field.
fn checked(name: String, value: &str) -> ApiResult<String> {
    let upper = name.to_ascii_uppercase();
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    if !is_plain || !(1..=MAX_NAME_BYTES).contains(&name.len()) || name.starts_with(|c: char| c.is_ascii_digit()) {
        return Err(invalid(format!(
            "A name is up to {MAX_NAME_BYTES} letters, digits and underscores, and begins with no digit."
        )));
    }
    if RESERVED.contains(&&*upper) || RESERVED_PREFIXES.iter().any(|prefix| upper.starts_with(prefix)) {
        return Err(invalid(format!("{name} belongs to the sandbox. Choose another name.")));
    }
    if value.len() > MAX_VALUE_BYTES || value.contains('\0') {
        return Err(invalid(format!("The value of {name} must be text of at most {MAX_VALUE_BYTES} bytes.")));
    }
    Ok(name)
}

fn invalid(detail: String) -> Problem {
    Problem::invalid("invalid_env", detail)
}
