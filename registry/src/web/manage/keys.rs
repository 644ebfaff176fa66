//! A namespace's signing keys. Endorsing one takes a signature, and so the command line.

use axum::extract::State;
use axum::response::Redirect;
use maud::{Markup, html};
use serde::Deserialize;
use wardian_package::api::KeyEnd;
use wardian_package::{Keyring, PublicKey, Standing};

use super::{Owned, hidden};
use crate::error::{Error, Result};
use crate::http::{Shared, check_line};
use crate::web::Page;
use crate::web::signin::Submitted;
use crate::web::widgets::{Tone, badge, notice, snippet};

pub(super) async fn show(State(registry): Shared, namespace: Owned) -> Result<Page> {
    let keyring = Keyring::verify(registry.database.keys(&namespace.name).await?, &namespace.name)?;
    let unvouched = registry.database.unvouched(&namespace.name).await?.len();
    let standings = keyring.standings();
    let register = html! {
        div.fields {
            label { "Public key" input name="key" required size="56" placeholder="ed25519:…"; }
            button.primary { "Register key" }
        }
    };
    let content = html! {
        @if unvouched > 0 {
            (notice(Tone::Warning, html! {
                "Releases with no valid signature: " (unvouched) ". Check them, and then run "
                code { "wardian countersign" } "."
            }))
        }
        @if standings.is_empty() { p.empty { "No key has signed anything here yet." } }
        @for (key, standing) in &standings { (card(&namespace, &keyring, *key, *standing)) }
        @if standings.values().any(|standing| *standing == Standing::Owner) {
            p.muted { "To add a key, sign for it with an owner key: " code { "wardian key endorse" } "." }
        } @else {
            section.card { h2 { "New owner key" } (namespace.form("keys", register)) }
        }
    };
    Ok(namespace.page("keys", content))
}

fn card(namespace: &Owned, keyring: &Keyring, key: PublicKey, standing: Standing) -> Markup {
    let endorsement = keyring.endorsements().find(|(_, endorsement)| endorsement.key == key);
    let tone = match standing {
        Standing::Owner | Standing::Signer => Tone::Good,
        Standing::Retired => Tone::Plain,
        Standing::Unendorsed => Tone::Warning,
        Standing::Compromised => Tone::Danger,
    };
    let end = html! {
        (hidden("key", &key.to_string()))
        p.hint {
            "A retired key's releases stay valid. Nothing that a compromised key signed counts. "
            "Neither can be undone."
        }
        div.fields {
            label { "Reason" input name="reason" required; }
            @if standing != Standing::Retired { button { "Retire" } }
            button.danger name="is_compromised" value="true" { "Declare compromised" }
        }
    };
    html! {
        section.card {
            h2 { (endorsement.map_or("Root key", |it| &it.1.name)) " " (badge(tone, standing.to_string())) }
            (snippet(&key.to_string()))
            @if standing != Standing::Compromised {
                details { summary { "End this key" } (namespace.form("keys/end", end)) }
            }
        }
    }
}

#[derive(Deserialize)]
pub(super) struct New {
    key: String,
}

pub(super) async fn register(
    State(registry): Shared,
    namespace: Owned,
    Submitted(caller, New { key }): Submitted<New>,
) -> Result<Redirect> {
    // The parser's message could quote a secret key that was pasted by mistake.
    let key = key.trim().parse().map_err(|_| Error::invalid("that is not a public key"))?;
    registry.database.register_key(&caller, &namespace.name, key).await?;
    Ok(namespace.back_to("keys"))
}

#[derive(Deserialize)]
pub(super) struct End {
    key: PublicKey,
    reason: String,
    #[serde(default)]
    is_compromised: bool,
}

pub(super) async fn end(
    State(registry): Shared,
    namespace: Owned,
    Submitted(caller, End { key, reason, is_compromised }): Submitted<End>,
) -> Result<Redirect> {
    check_line("reason", &reason)?;
    let end = if is_compromised { KeyEnd::Compromised } else { KeyEnd::Retired };
    registry.database.end_key(&caller, (&namespace.name, key), end, &reason).await?;
    Ok(namespace.back_to("keys"))
}
