//! The pages that change who may do what. Each applies the same rules as its route in the API.

mod audit;
mod identities;
mod keys;
mod members;
mod tokens;

use axum::extract::{FromRequestParts, State};
use axum::http::request::Parts;
use axum::response::Redirect;
use axum::routing::{get, post};
use maud::{Markup, html};
use wardian_package::api::Role;

use super::widgets::{table, tabs};
use super::{Page, Routes, Viewer};
use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::http::{NamespacePath, Shared};

pub(super) const TOKENS: &str = "/manage/tokens";
const NAMESPACES: &str = "/manage/namespaces";
const AUDIT: &str = "/manage/audit";
/// The pages of one namespace, with their titles.
const SECTIONS: [(&str, &str); 4] = [
    ("members", "Members"),
    ("keys", "Keys"),
    ("identities", "CI identities"),
    ("audit", "Audit trail"),
];

pub(super) fn routes() -> Routes {
    let within = |rest: &str| format!("{NAMESPACES}/{{namespace}}/{rest}");
    Routes::new()
        .route("/manage", get(async || Redirect::to(TOKENS)))
        .route(TOKENS, get(tokens::show).post(tokens::create))
        .route(&format!("{TOKENS}/revoke"), post(tokens::revoke))
        .route(AUDIT, get(audit::everywhere))
        .route(NAMESPACES, get(namespaces))
        .route(&within("members"), get(members::show).post(members::set))
        .route(&within("visibility"), post(members::set_visibility))
        .route(&within("keys"), get(keys::show).post(keys::register))
        .route(&within("keys/end"), post(keys::end))
        .route(&within("identities"), get(identities::show).post(identities::add))
        .route(&within("identities/remove"), post(identities::remove))
        .route(&within("audit"), get(audit::in_namespace))
}

/// A page that is about no one namespace.
fn page(caller: &Caller, path: &str, content: Markup) -> Page {
    let all = [(TOKENS, "Tokens"), (NAMESPACES, "Namespaces"), (AUDIT, "Audit trail")];
    let title = all.iter().find(|tab| tab.0 == path).map_or("Manage", |tab| tab.1);
    let shown = all.into_iter().filter(|tab| tab.0 != AUDIT || caller.is_admin());
    let links = tabs(shown.map(|(link, title)| (title, link.to_owned(), link == path)));
    Page::new(title, html! { h1 { "Manage" } (links) (content) })
}

async fn namespaces(State(registry): Shared, viewer: Viewer) -> Result<Page> {
    let caller = viewer.signed_in()?;
    let mut owned = registry.database.namespaces().await?;
    owned.retain(|(name, _)| caller.role_in(name) >= Some(Role::Owner));
    let rows = html! {
        @for (name, is_public) in &owned {
            tr {
                th scope="row" { (name) }
                td { @if *is_public { "Public" } @else { "Private" } }
                td {
                    div.actions {
                        @for (section, title) in SECTIONS {
                            a href=(format!("{NAMESPACES}/{name}/{section}")) { (title) }
                        }
                    }
                }
            }
        }
    };
    let content = html! {
        @if owned.is_empty() {
            p.empty { "You own no namespace. An admin starts one with " code { "wardian namespace create" } "." }
        } @else {
            (table(&["Namespace", "Visibility", "Manage"], rows))
        }
    };
    Ok(page(caller, NAMESPACES, content))
}

/// The namespace that the path names, which the viewer owns.
struct Owned {
    name: String,
    viewer: Viewer,
}

impl<S: Sync> FromRequestParts<S> for Owned {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let viewer = Viewer::from_request_parts(parts, state).await?;
        let NamespacePath(name) = NamespacePath::from_request_parts(parts, state).await?;
        match viewer.signed_in()?.role_in(&name) {
            Some(Role::Owner | Role::Admin) => Ok(Self { name, viewer }),
            Some(_) => Err(Error::forbidden(format_args!("this takes the role owner in {name}"))),
            None => Err(Error::not_found(format_args!("namespace {name} that you belong to"))),
        }
    }
}

impl Owned {
    fn link(&self, rest: &str) -> String {
        format!("{NAMESPACES}/{}/{rest}", self.name)
    }

    fn form(&self, rest: &str, fields: Markup) -> Markup {
        self.viewer.form(&self.link(rest), fields)
    }

    fn back_to(&self, section: &str) -> Redirect {
        Redirect::to(&self.link(section))
    }

    fn page(&self, section: &str, content: Markup) -> Page {
        let title = SECTIONS.iter().find(|tab| tab.0 == section).map_or("Manage", |tab| tab.1);
        let links = tabs(SECTIONS.map(|(rest, title)| (title, self.link(rest), rest == section)));
        let heading = html! { h1 { a href=(NAMESPACES) { "Manage" } " / " (self.name) } };
        Page::new(format!("{title} · {}", self.name), html! { (heading) (links) (content) })
    }
}

/// A choice among the roles up to `most`.
pub(super) fn role_field(label: &str, most: Role, chosen: Role) -> Markup {
    html! { label { (label) select name="role" { (role_options(most, chosen)) } } }
}

fn role_options(most: Role, chosen: Role) -> Markup {
    let roles = [Role::Reader, Role::Publisher, Role::Owner, Role::Admin];
    html! {
        @for role in roles.into_iter().filter(|role| *role <= most) {
            option value=(role) selected[role == chosen] { (role) }
        }
    }
}

fn hidden(name: &str, value: &str) -> Markup {
    html! { input type="hidden" name=(name) value=(value); }
}
