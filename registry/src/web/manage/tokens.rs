//! Making and revoking tokens.

use std::collections::BTreeSet;

use axum::extract::State;
use axum::response::Redirect;
use maud::{Markup, html};
use serde::Deserialize;
use wardian_package::api::{NewToken, Role, Token};

use super::{TOKENS, hidden, page, role_field};
use crate::db::now;
use crate::error::Result;
use crate::http::{Registry, Shared, allowed_token};
use crate::web::signin::Submitted;
use crate::web::widgets::{Tone, badge, date, notice, snippet, table};
use crate::web::{Page, Viewer};

const DAY: u32 = 24 * 60 * 60;

pub(super) async fn show(State(registry): Shared, viewer: Viewer) -> Result<Page> {
    listing(&registry, &viewer, html! {}).await
}

async fn listing(registry: &Registry, viewer: &Viewer, news: Markup) -> Result<Page> {
    let caller = viewer.signed_in()?;
    let tokens = registry.tokens_of(caller).await?;
    let rows = html! { @for token in &tokens { (row(viewer, token)) } };
    let fields = html! {
        div.fields {
            label { "Name" input name="name" required maxlength="64" placeholder="laptop"; }
            @if caller.is_admin() {
                label { "Account" input name="account" required value=(caller.account); }
            }
            (role_field("Role", caller.identity().role, Role::Reader))
            label {
                "Namespaces"
                input name="namespaces" placeholder=(caller.token.reach());
            }
            label {
                "Lasts"
                select name="days" {
                    option value="1" { "1 day" }
                    @for days in [7, 30, 90] {
                        option value=(days) selected[days == 30] { (days) " days" }
                    }
                }
            }
            button.primary { "Create token" }
        }
        @if let Some(end) = caller.token.expires_at.filter(|_| !caller.is_admin()) {
            p.hint { "A token that you make now ends by " (date(end)) "." }
        }
    };
    let content = html! {
        (news)
        @if tokens.is_empty() {
            p.empty { "You have no tokens." }
        } @else {
            (table(&["Name", "Account", "Role", "Namespaces", "Made", "Expires", "Action"], rows))
        }
        section.card { h2 { "New token" } (viewer.form(TOKENS, fields)) }
    };
    Ok(page(caller, TOKENS, content))
}

fn row(viewer: &Viewer, token: &Token) -> Markup {
    let Token { account, name, .. } = token;
    let is_in_use =
        viewer.caller().is_some_and(|it| it.account == *account && it.token.name == *name);
    let revoke = html! {
        (hidden("account", account)) (hidden("name", name))
        button.small.danger aria-label={ "Revoke " (name) } { "Revoke" }
    };
    html! {
        tr {
            th scope="row" { (name) @if is_in_use { " " (badge(Tone::Good, "this session")) } }
            td { (account) }
            td { (token.role) }
            td { (token.reach()) }
            td { (date(token.created_at)) }
            td { @match token.expires_at { Some(end) => (date(end)), None => "never" } }
            td { (viewer.form(&format!("{TOKENS}/revoke"), revoke)) }
        }
    }
}

#[derive(Deserialize)]
pub(super) struct New {
    name: String,
    account: Option<String>,
    role: Role,
    #[serde(default)]
    namespaces: String,
    days: u32,
}

pub(super) async fn create(
    State(registry): Shared,
    viewer: Viewer,
    Submitted(caller, new): Submitted<New>,
) -> Result<Page> {
    let named = new.namespaces.split([',', ' ']).filter(|name| !name.is_empty());
    let named = named.map(str::to_owned).collect::<BTreeSet<_>>();
    let asked = NewToken {
        name: new.name.trim().to_owned(),
        account: new.account,
        role: new.role,
        namespaces: if named.is_empty() { caller.token.namespaces.clone() } else { named },
        lifetime: Some(new.days.saturating_mul(DAY)).filter(|&seconds| {
            let outlasts = |end| now() + i64::from(seconds) >= end;
            caller.is_admin() || !caller.token.expires_at.is_some_and(outlasts)
        }),
    };
    let token = allowed_token(&caller, asked)?;
    let secret = registry.database.create_token(&caller, &token).await?;
    let news = html! {
        p { "Copy the token " strong { (token.name) } " now. It cannot be shown again." }
        (snippet(secret.reveal()))
    };
    listing(&registry, &viewer, notice(Tone::Good, news)).await
}

#[derive(Deserialize)]
pub(super) struct Named {
    account: String,
    name: String,
}

pub(super) async fn revoke(
    State(registry): Shared,
    Submitted(caller, Named { account, name }): Submitted<Named>,
) -> Result<Redirect> {
    registry.revoke_token(&caller, &account, &name).await?;
    Ok(Redirect::to(TOKENS))
}
