//! Every route. The OpenAPI document is made from this list, so neither can have one that the other lacks.

mod accounts;
mod addresses;
mod app_data;
mod approvals;
mod attachments;
mod branches;
mod changes;
mod env;
mod export;
mod files;
mod health;
mod imports;
mod live;
mod log;
mod members;
mod models;
mod notifications;
mod plans;
mod projects;
mod publishing;
mod remotes;
mod secrets;
mod sessions;
mod site_settings;
mod turns;

use axum::{Json, Router, http::StatusCode, routing::get};
use siesta_commands::Accepted;
use utoipa::{
    OpenApi,
    openapi::{
        self, Content, Ref, ResponseBuilder,
        security::{Http, HttpAuthScheme, SecurityScheme},
    },
};
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{
    Shared,
    wire::{ProblemDocument, TurnAccepted},
};
use accounts::{admin, links, own, sign_in, single_sign_on};

#[derive(OpenApi)]
#[openapi(
    info(title = "Siesta", description = "Describe an app, walk away, and come back to it verified."),
    security(("token" = [])),
    components(schemas(ProblemDocument, siesta_events::Event, siesta_events::Body))
)]
struct Document;

fn documented() -> OpenApiRouter<Shared> {
    OpenApiRouter::with_openapi(Document::openapi())
        .routes(routes!(health::live))
        .routes(routes!(health::ready))
        .routes(routes!(health::metrics))
        .routes(routes!(sign_in::options))
        .routes(routes!(sign_in::sign_up))
        .routes(routes!(sign_in::with_password))
        .routes(routes!(sign_in::reset))
        .routes(routes!(sign_in::check_link))
        .routes(routes!(sign_in::follow_link))
        .routes(routes!(sign_in::with_token))
        .routes(routes!(sign_in::sign_out))
        .routes(routes!(single_sign_on::begin))
        .routes(routes!(single_sign_on::finish))
        .routes(routes!(own::me))
        .routes(routes!(own::change_password))
        .routes(routes!(own::change_email))
        .routes(routes!(own::tokens, own::create_token))
        .routes(routes!(own::revoke_token))
        .routes(routes!(notifications::list, notifications::add))
        .routes(routes!(notifications::remove))
        .routes(routes!(notifications::test))
        .routes(routes!(admin::users))
        .routes(routes!(admin::change_user))
        .routes(routes!(links::create_reset))
        .routes(routes!(links::resets))
        .routes(routes!(links::withdraw_reset))
        .routes(routes!(links::invitations, links::invite))
        .routes(routes!(links::withdraw_invitation))
        .routes(routes!(models::list, models::save, models::forget))
        .routes(routes!(models::share))
        .routes(routes!(models::ollama))
        .routes(routes!(projects::list, projects::create))
        .routes(routes!(projects::show, projects::change, projects::delete))
        .routes(routes!(projects::screenshot))
        .routes(routes!(members::list, members::share))
        .routes(routes!(members::remove))
        .routes(routes!(sessions::show))
        .routes(routes!(sessions::open))
        .routes(routes!(sessions::close))
        .routes(routes!(turns::send, turns::edit))
        .routes(routes!(turns::accept_plan))
        .routes(routes!(turns::carry_on))
        .routes(routes!(turns::review))
        .routes(routes!(plans::show, plans::edit))
        .routes(routes!(plans::steer))
        .routes(routes!(plans::pause))
        .routes(routes!(plans::resume))
        .routes(routes!(plans::stop))
        .routes(routes!(approvals::answer))
        .routes(routes!(changes::restore))
        .routes(routes!(changes::check))
        .routes(routes!(branches::create))
        .routes(routes!(branches::list))
        .routes(routes!(export::export))
        .routes(routes!(export::request))
        .routes(routes!(remotes::show, remotes::set, remotes::forget))
        .routes(routes!(remotes::pull))
        .routes(routes!(remotes::push))
        .routes(routes!(secrets::list))
        .routes(routes!(imports::from_file))
        .routes(routes!(imports::from_git))
        .routes(routes!(attachments::upload))
        .routes(routes!(attachments::show))
        .routes(routes!(env::names, env::change))
        .routes(routes!(publishing::publish))
        .routes(routes!(publishing::show, publishing::serve, publishing::unpublish))
        .routes(routes!(site_settings::show, site_settings::change))
        .routes(routes!(site_settings::is_served))
        .routes(routes!(live::show, live::change))
        .routes(routes!(live::dismiss))
        .routes(routes!(live::log))
        .routes(routes!(live::restore))
        .routes(routes!(app_data::live_tables))
        .routes(routes!(app_data::live_rows))
        .routes(routes!(app_data::live_download))
        .routes(routes!(app_data::live_admin_link))
        .routes(routes!(app_data::preview_tables))
        .routes(routes!(app_data::preview_rows))
        .routes(routes!(app_data::preview_download))
        .routes(routes!(app_data::preview_admin_link))
        .routes(routes!(app_data::outbox))
        .routes(routes!(addresses::replace_preview))
        .routes(routes!(addresses::replace_site))
        .routes(routes!(files::commits))
        .routes(routes!(turns::cancel))
        .routes(routes!(log::events))
        .routes(routes!(log::jobs))
        .routes(routes!(log::socket))
        .routes(routes!(files::list))
        .routes(routes!(files::content, changes::edit))
        .routes(routes!(files::diff))
}

pub fn router() -> Router<Shared> {
    Router::from(documented()).route("/api/openapi.json", get(Json(openapi())))
}

pub fn openapi() -> openapi::OpenApi {
    let mut document = documented().into_openapi();
    let token = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("token", token);
    let problem = Content::new(Some(Ref::from_schema_name("ProblemDocument")));
    let problem =
        ResponseBuilder::new().description("What was wrong").content("application/problem+json", problem).build();
    for path in document.paths.paths.values_mut() {
        for operation in
            [&mut path.get, &mut path.post, &mut path.put, &mut path.patch, &mut path.delete].into_iter().flatten()
        {
            operation.responses.responses.insert("default".into(), problem.clone().into());
        }
    }
    document
}

type JobAccepted = (StatusCode, Json<TurnAccepted>);

fn accepted(Accepted { job, seq, is_steer }: Accepted) -> JobAccepted {
    (StatusCode::ACCEPTED, Json(TurnAccepted { job_id: job, seq, steered: is_steer }))
}
