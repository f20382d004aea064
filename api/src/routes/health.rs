//! The routes for whatever supervises Siesta.

use std::time::Duration;

use axum::{extract::State, http::header, response::IntoResponse};
use siesta_sandbox::disk;
use siesta_telemetry::metrics;

use crate::{
    Shared,
    auth::Admin,
    problem::{ApiResult, Problem},
};

const TEMPORAL_TIMEOUT: Duration = Duration::from_secs(3);

/// The process is up.
#[utoipa::path(get, path = "/livez", security(()), responses((status = 200)))]
pub async fn live() -> &'static str {
    "ok\n"
}

/// A job can run: the disk has room, Postgres and Temporal answer, and a worker is taking work.
#[utoipa::path(get, path = "/readyz", security(()), responses((status = 200)))]
pub async fn ready(State(server): State<Shared>) -> ApiResult<&'static str> {
    if disk::is_full(&server.data_folder) {
        return Err(Problem::disk_full());
    }
    server.store.ping().await?;
    match tokio::time::timeout(TEMPORAL_TIMEOUT, server.dispatcher.has_worker()).await {
        Ok(Ok(true)) if !server.stopping.is_cancelled() => Ok("ok\n"),
        Ok(Ok(_)) => Err(Problem::unavailable("a worker", "none is taking work")),
        Ok(Err(error)) => Err(Problem::unavailable("Temporal", error)),
        Err(late) => Err(Problem::unavailable("Temporal", late)),
    }
}

/// This process's Prometheus metrics, for an admin.
#[utoipa::path(get, path = "/metrics", operation_id = "getMetrics", responses((status = 200)))]
pub async fn metrics(_: Admin) -> impl IntoResponse {
    ([(header::CONTENT_TYPE, metrics::CONTENT_TYPE)], metrics::render())
}
