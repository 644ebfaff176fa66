//! Reading the audit trail.

use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use wardian_package::api::AuditPage;

use super::input::page_size;
use super::{NamespacePath, Need, Parameters, Registry, Route, Shared};
use crate::error::Result;

pub(super) fn routes() -> Vec<Route> {
    let routes = [
        Route::get("/api/v1/audit", Need::Admin, everywhere)
            .summary("Read the whole audit trail")
            .returns("AuditPage"),
        Route::get("/api/v1/namespaces/{namespace}/audit", Need::Owner, in_namespace)
            .summary("Read a namespace's audit trail")
            .returns("AuditPage"),
    ];
    let paged = |route: Route| {
        route
            .query("after", "The id of the last event that was read")
            .query("limit", "From 1 to 1000 events; 100 by default")
            .answers(200, "Events, oldest first")
    };
    routes.map(paged).into()
}

#[derive(Deserialize)]
struct Page {
    #[serde(default)]
    after: i64,
    limit: Option<u16>,
}

async fn everywhere(
    State(registry): Shared,
    Parameters(page): Parameters<Page>,
) -> Result<Json<AuditPage>> {
    read(&registry, None, page).await
}

async fn in_namespace(
    State(registry): Shared,
    NamespacePath(name): NamespacePath,
    Parameters(page): Parameters<Page>,
) -> Result<Json<AuditPage>> {
    read(&registry, Some(&name), page).await
}

async fn read(registry: &Registry, namespace: Option<&str>, page: Page) -> Result<Json<AuditPage>> {
    let size = page_size(page.limit)?;
    let events = registry.database.audit_events(namespace, page.after, size as i64).await?;
    let next = events.get(size - 1).map(|last| last.id);
    Ok(Json(AuditPage { events, next }))
}
