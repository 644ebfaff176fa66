//! The pages that list things: search, the namespaces, and one namespace.

use axum::extract::State;
use axum::http::HeaderMap;
use axum::routing::get;
use maud::{Markup, html};
use serde::Deserialize;
use wardian_package::Host;
use wardian_package::api::{FoundPackage, Role};

use super::widgets::{self, Tone, badge, date, snippet, table, with_query};
use super::{Page, Routes, Viewer, package};
use crate::error::{Error, Result};
use crate::http::{NamespacePath, Parameters, Shared, search_text};

const PAGE_SIZE: usize = 20;
const KINDS: [(&str, &str); 4] =
    [("", "All"), ("module", "Modules"), ("provider", "Providers"), ("policy set", "Policy sets")];

pub(super) fn routes() -> Routes {
    Routes::new()
        .route("/", get(search))
        .route("/namespaces", get(namespaces))
        .route("/namespaces/{namespace}", get(namespace))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Query {
    q: String,
    kind: String,
    page: u16,
}

async fn search(
    State(registry): Shared,
    viewer: Viewer,
    Parameters(Query { q, kind, page }): Parameters<Query>,
    headers: HeaderMap,
) -> Result<Page> {
    let q = search_text(q.trim())?;
    let sight = registry.sight(viewer.caller().cloned()).await?;
    let index = registry.index.current(&registry.database).await?;
    let found = index.search(q, &sight);
    if found.is_empty() && q.is_empty() {
        return Ok(Page::new("Packages", welcome(&registry.host(&headers)?, &viewer)));
    }
    let mut ranked = [const { Vec::new() }; 3];
    for (fit, package) in found.into_iter().filter(|it| kind.is_empty() || kind_of(it.1) == kind) {
        ranked[fit as usize].push(package);
    }
    let total: usize = ranked.iter().map(Vec::len).sum();
    let link =
        |kind: &str, page: &str| with_query("/", &[("q", q), ("kind", kind), ("page", page)]);
    let content = html! {
        h1 { "Packages" }
        form.search action="/" role="search" {
            input type="search" name="q" value=(q) aria-label="Search packages"
                placeholder="Search by name or description";
            button.primary { "Search" }
        }
        (widgets::tabs(KINDS.map(|(value, label)| (label, link(value, ""), value == kind))))
        @if total == 0 {
            p.empty {
                "No package matches."
                @if viewer.caller().is_none() { " Private ones appear when you sign in." }
            }
        } @else {
            p.muted { (widgets::count(total as i64, "package")) }
            (results(ranked.iter().flatten().copied(), page))
            (widgets::pager(page, total.div_ceil(PAGE_SIZE), |page| link(&kind, page)))
        }
    };
    Ok(Page::new(if q.is_empty() { "Packages" } else { q }, content))
}

fn kind_of(package: &FoundPackage) -> &str {
    let is_policy = package.kind == "module" && package.name.ends_with("/policy");
    if is_policy { "policy set" } else { &package.kind }
}

fn results<'a>(packages: impl Iterator<Item = &'a FoundPackage>, page: u16) -> Markup {
    let skipped = usize::from(page.saturating_sub(1)) * PAGE_SIZE;
    html! {
        ul.results {
            @for it in packages.skip(skipped).take(PAGE_SIZE) {
                li.card {
                    h2 {
                        a href={ "/" (it.kind) "s/" (it.name) } { (it.name) }
                        @if it.status != "active" { " " (package::status(&it.status)) }
                    }
                    p { (it.description) }
                    p.facts {
                        (badge(Tone::Plain, kind_of(it)))
                        span { (it.version) }
                        (date(it.published_at))
                    }
                }
            }
        }
    }
}

/// The same whether the registry is empty or only holds nothing that the viewer may read.
fn welcome(host: &Host, viewer: &Viewer) -> Markup {
    html! {
        div.welcome {
            h1 { "Publish your first package" }
            p.muted {
                "There is nothing here that you can read yet."
                @if viewer.caller().is_none() {
                    " " a href=(Viewer::sign_in_link("/")) { "Sign in" } " to see private packages."
                }
            }
            (how_to_publish(host, "NAMESPACE"))
        }
    }
}

fn how_to_publish(host: &Host, namespace: &str) -> Markup {
    let publish = format!("wardian publish . {host}/{namespace}/NAME/aws --version 1.0.0");
    html! {
        ol.steps {
            li { "Log in." (snippet(&format!("wardian login {host}"))) }
            li { "Make a key to sign with." (snippet("wardian key generate")) }
            li { "Publish, from a module's directory." (snippet(&publish)) }
        }
    }
}

fn visibility(is_public: bool) -> Markup {
    if is_public { badge(Tone::Good, "public") } else { badge(Tone::Plain, "private") }
}

async fn namespaces(State(registry): Shared, viewer: Viewer) -> Result<Page> {
    let sight = registry.sight(viewer.caller().cloned()).await?;
    let mut all = registry.database.namespaces().await?;
    all.retain(|(name, _)| sight.reads(name));
    let index = registry.index.current(&registry.database).await?;
    let rows = html! {
        @for (name, is_public) in &all {
            tr {
                th scope="row" { a href={ "/namespaces/" (name) } { (name) } }
                td { (visibility(*is_public)) }
                td { (index.in_namespace(name).len()) }
                td {
                    @if let Some(role) = viewer.caller().and_then(|it| it.role_in(name)) { (role) }
                }
            }
        }
    };
    let content = html! {
        h1 { "Namespaces" }
        @if all.is_empty() {
            p.empty { "There is no namespace that you can read." }
        } @else {
            (table(&["Namespace", "Visibility", "Packages", "Your role"], rows))
        }
    };
    Ok(Page::new("Namespaces", content))
}

async fn namespace(
    State(registry): Shared,
    viewer: Viewer,
    NamespacePath(name): NamespacePath,
    Parameters(Query { page, .. }): Parameters<Query>,
    headers: HeaderMap,
) -> Result<Page> {
    let sight = registry.sight(viewer.caller().cloned()).await?;
    if !sight.reads(&name) || !registry.database.has_namespace(&name).await? {
        return Err(Error::not_found(format_args!("namespace {name}, or you may not read it")));
    }
    let index = registry.index.current(&registry.database).await?;
    let (packages, path) = (index.in_namespace(&name), format!("/namespaces/{name}"));
    let role = viewer.caller().and_then(|caller| caller.role_in(&name));
    let content = html! {
        div.heading {
            h1 { (name) " " (visibility(sight.public.contains(&name))) }
            @if role >= Some(Role::Owner) {
                a.button href={ "/manage" (path) "/members" } { "Manage" }
            }
        }
        p.muted { (widgets::count(packages.len() as i64, "package")) }
        @if packages.is_empty() {
            div.welcome { (how_to_publish(&registry.host(&headers)?, &name)) }
        }
        (results(packages.iter(), page))
        (widgets::pager(page, packages.len().div_ceil(PAGE_SIZE), |page| {
            with_query(&path, &[("page", page)])
        }))
    };
    Ok(Page::new(name, content))
}
