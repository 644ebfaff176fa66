//! The audit trail, newest first.

use axum::extract::State;
use maud::{Markup, html};
use serde::Deserialize;

use super::{AUDIT, Owned, page};
use crate::error::{Error, Result};
use crate::http::{Parameters, Registry, Shared};
use crate::web::widgets::table;
use crate::web::{Page, Viewer};

const PAGE_SIZE: usize = 100;

#[derive(Deserialize)]
pub(super) struct Position {
    before: Option<i64>,
}

pub(super) async fn everywhere(
    State(registry): Shared,
    viewer: Viewer,
    Parameters(position): Parameters<Position>,
) -> Result<Page> {
    let caller = viewer.signed_in()?;
    if !caller.is_admin() {
        return Err(Error::forbidden("only an admin reads the whole audit trail"));
    }
    Ok(page(caller, AUDIT, events(&registry, None, position).await?))
}

pub(super) async fn in_namespace(
    State(registry): Shared,
    namespace: Owned,
    Parameters(position): Parameters<Position>,
) -> Result<Page> {
    Ok(namespace.page("audit", events(&registry, Some(&namespace.name), position).await?))
}

async fn events(registry: &Registry, namespace: Option<&str>, from: Position) -> Result<Markup> {
    let before = from.before.unwrap_or(i64::MAX);
    let events = registry.database.earlier_events(namespace, before, PAGE_SIZE as i64).await?;
    let rows = html! {
        @for event in &events {
            @let at = jiff::Timestamp::from_second(event.at).unwrap_or_default();
            tr {
                td { time datetime=(at) { (at.strftime("%Y-%m-%d %H:%M:%S")) } }
                td { (event.actor) }
                td { code { (event.action) } }
                td.long {
                    (event.subject)
                    @if let (None, Some(name)) = (namespace, &event.namespace) {
                        span.muted { " in " (name) }
                    }
                    @if !event.detail.is_empty() { br; small { (event.detail) } }
                }
            }
        }
    };
    Ok(html! {
        (table(&["Time (UTC)", "By", "Action", "Subject"], rows))
        @if let Some(last) = events.get(PAGE_SIZE - 1) {
            a.button href={ "?before=" (last.id) } { "Older" }
        }
    })
}
