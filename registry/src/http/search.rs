//! Listing packages.

use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use wardian_package::api::PackagePage;

use super::input::page_size;
use super::{Need, Parameters, Route, Shared};
use crate::caller::Caller;
use crate::error::{Error, Result};

pub(super) fn routes() -> Vec<Route> {
    let route = Route::get("/api/v1/packages", Need::Anyone, search)
        .summary("List packages")
        .returns("PackagePage")
        .query("q", "Text that the name must contain")
        .query("after", "The name of the last package that was read")
        .query("limit", "From 1 to 1000 packages; 100 by default")
        .answers(200, "Packages, in the order of their names");
    vec![route]
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Search {
    q: String,
    after: String,
    limit: Option<u16>,
}

async fn search(
    State(registry): Shared,
    caller: Option<Caller>,
    Parameters(Search { q, after, limit }): Parameters<Search>,
) -> Result<Json<PackagePage>> {
    if [&q, &after].iter().any(|text| text.len() > 256 || text.contains(char::is_control)) {
        return Err(Error::invalid("q and after take up to 256 bytes of plain text"));
    }
    let size = page_size(limit)?;
    let text = q.to_ascii_lowercase();
    let packages = registry.database.search(caller.as_ref(), &text, &after, size as i64).await?;
    let next = packages.get(size - 1).map(|last| last.name.clone());
    Ok(Json(PackagePage { packages, next }))
}
