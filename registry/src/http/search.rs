//! Listing packages.

use std::collections::HashSet;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use wardian_package::api::PackagePage;

use super::input::page_size;
use super::{Need, Parameters, Registry, Route, Shared};
use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::index::Sight;

pub(super) fn routes() -> Vec<Route> {
    let route = Route::get("/api/v1/packages", Need::Anyone, search)
        .summary("List packages")
        .returns("PackagePage")
        .query("q", "Words that the name or the description must contain")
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
    let size = page_size(limit)?;
    let (sight, q, after) = (registry.sight(caller).await?, search_text(&q)?, search_text(&after)?);
    let index = registry.index.current(&registry.database).await?;
    let found = index.search(q, &sight).into_iter().map(|(_, package)| package);
    let mut found = Vec::from_iter(found.filter(|package| package.name.as_str() > after));
    found.sort_by_key(|package| &package.name);
    let packages = Vec::from_iter(found.into_iter().take(size).cloned());
    let next = packages.get(size - 1).map(|last| last.name.clone());
    Ok(Json(PackagePage { packages, next }))
}

pub fn search_text(text: &str) -> Result<&str> {
    if text.len() > 256 || text.contains(char::is_control) {
        return Err(Error::invalid("a search takes up to 256 bytes of plain text"));
    }
    Ok(text)
}

impl Registry {
    pub async fn sight(&self, caller: Option<Caller>) -> Result<Sight> {
        let load = async || {
            Ok(Some(Arc::new(HashSet::from_iter(self.database.public_namespaces().await?))))
        };
        let public = self.all_public.get(&(), self.changes.stamp(None), load).await?;
        Ok(Sight { caller, public: public.unwrap_or_default() })
    }
}
