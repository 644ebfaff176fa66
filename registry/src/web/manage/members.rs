//! Who may read and change a namespace.

use axum::extract::State;
use axum::response::Redirect;
use maud::html;
use serde::Deserialize;
use wardian_package::api::Role;

use super::{Owned, hidden, role_field, role_options};
use crate::error::Result;
use crate::http::Shared;
use crate::web::Page;
use crate::web::signin::Submitted;
use crate::web::widgets::table;

pub(super) async fn show(State(registry): Shared, namespace: Owned) -> Result<Page> {
    let members = registry.database.members(&namespace.name).await?;
    let is_public = registry.database.is_public(&namespace.name).await?;
    let rows = html! {
        @for (account, role) in &members {
            @let change = html! {
                (hidden("account", account))
                select name="role" aria-label={ "Role of " (account) } {
                    (role_options(Role::Owner, *role))
                }
                button { "Change" }
            };
            @let remove = html! {
                (hidden("account", account))
                button.small.danger aria-label={ "Remove " (account) } { "Remove" }
            };
            tr {
                th scope="row" { (account) }
                td { (namespace.form("members", change)) }
                td { (namespace.form("members", remove)) }
            }
        }
    };
    let add = html! {
        div.fields {
            label { "Account" input name="account" required; }
            (role_field("Role", Role::Owner, Role::Reader))
            button.primary { "Add member" }
        }
    };
    let visibility = html! {
        @if is_public {
            p { "Anybody can read this namespace, with no token." }
            button name="public" value="false" { "Make private" }
        } @else {
            p { "Only members and admins can read this namespace." }
            label { input type="checkbox" required; "Let anybody read every version in it" }
            button.danger name="public" value="true" { "Make public" }
        }
    };
    let content = html! {
        (table(&["Account", "Role", "Action"], rows))
        section.card { h2 { "New member" } (namespace.form("members", add)) }
        section.card { h2 { "Visibility" } (namespace.form("visibility", visibility)) }
    };
    Ok(namespace.page("members", content))
}

#[derive(Deserialize)]
pub(super) struct Member {
    account: String,
    /// None removes the member.
    role: Option<Role>,
}

pub(super) async fn set(
    State(registry): Shared,
    namespace: Owned,
    Submitted(caller, Member { account, role }): Submitted<Member>,
) -> Result<Redirect> {
    registry.set_member(&caller, (&namespace.name, account.trim()), role).await?;
    Ok(namespace.back_to("members"))
}

pub(super) async fn set_visibility(
    State(registry): Shared,
    namespace: Owned,
    Submitted(caller, fields): Submitted<Shown>,
) -> Result<Redirect> {
    registry.database.set_public(&caller, &namespace.name, fields.public).await?;
    Ok(namespace.back_to("members"))
}

#[derive(Deserialize)]
pub(super) struct Shown {
    public: bool,
}
