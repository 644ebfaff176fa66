//! The CI jobs that a namespace trusts.

use axum::extract::State;
use axum::response::Redirect;
use maud::html;
use serde::Deserialize;
use wardian_package::api::{Role, TrustedIdentity};

use super::{Owned, hidden, role_field};
use crate::error::Result;
use crate::http::Shared;
use crate::web::Page;
use crate::web::signin::Submitted;
use crate::web::widgets::table;

pub(super) async fn show(State(registry): Shared, namespace: Owned) -> Result<Page> {
    let identities = registry.database.identities(&namespace.name).await?;
    let rows = html! {
        @for (name, identity) in &identities {
            @let remove = html! {
                (hidden("name", name))
                button.small.danger aria-label={ "Remove " (name) } { "Remove" }
            };
            tr {
                th scope="row" { (name) }
                td { (identity.repository) br; small { (identity.issuer) } }
                td { (identity.conditions()) }
                td { (identity.role) }
                td { (namespace.form("identities/remove", remove)) }
            }
        }
    };
    let add = html! {
        div.fields {
            label { "Name" input name="name" required maxlength="64" placeholder="release"; }
            label {
                "Issuer"
                select name="issuer" required {
                    @for url in registry.identities.jobs.urls() { option value=(url) { (url) } }
                }
            }
            label { "Repository" input name="repository" required placeholder="acme/modules"; }
            label { "Repository id" input name="repository_id" placeholder="from the first job"; }
            label { "Ref" input name="git_ref" placeholder="refs/tags/*"; }
            label { "Environment" input name="environment" placeholder="any"; }
            (role_field("Role", Role::Publisher, Role::Reader))
        }
        label { input type="checkbox" name="pull_requests" value="true"; "Let pull requests read too" }
        button.primary { "Trust these jobs" }
    };
    let content = html! {
        @if identities.is_empty() {
            p.empty { "Trust a repository's jobs on GitHub Actions or GitLab, and they need no stored token." }
        } @else {
            (table(&["Name", "Repository", "Jobs", "Role", "Action"], rows))
        }
        section.card { h2 { "New identity" } (namespace.form("identities", add)) }
    };
    Ok(namespace.page("identities", content))
}

#[derive(Deserialize)]
pub(super) struct New {
    name: String,
    issuer: String,
    repository: String,
    repository_id: String,
    git_ref: String,
    environment: String,
    #[serde(default)]
    pull_requests: bool,
    role: Role,
}

pub(super) async fn add(
    State(registry): Shared,
    namespace: Owned,
    Submitted(caller, new): Submitted<New>,
) -> Result<Redirect> {
    let given = |text: &str| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
    let identity = TrustedIdentity {
        issuer: new.issuer,
        repository: new.repository.trim().to_owned(),
        repository_id: given(&new.repository_id),
        git_ref: given(&new.git_ref),
        environment: given(&new.environment),
        pull_requests: new.pull_requests,
        role: new.role,
    };
    registry.set_identity(&caller, (&namespace.name, new.name.trim()), Some(identity)).await?;
    Ok(namespace.back_to("identities"))
}

#[derive(Deserialize)]
pub(super) struct Named {
    name: String,
}

pub(super) async fn remove(
    State(registry): Shared,
    namespace: Owned,
    Submitted(caller, Named { name }): Submitted<Named>,
) -> Result<Redirect> {
    registry.set_identity(&caller, (&namespace.name, &name), None).await?;
    Ok(namespace.back_to("identities"))
}
