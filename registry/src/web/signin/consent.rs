//! The browser's half of `login.v1`: may a command line on this computer have a token?

use axum::extract::State;
use axum::http::Uri;
use axum::http::header::CONTENT_SECURITY_POLICY;
use axum::response::{IntoResponse, Redirect, Response};
use maud::html;
use serde::Deserialize;
use url::Url;
use wardian_package::api::Role;

use super::Submitted;
use crate::db::Consent;
use crate::error::{Error, Result};
use crate::http::{Parameters, Shared};
use crate::web::manage::role_field;
use crate::web::{Page, Viewer, frame};

/// The query, which is the same for the page and for its form.
#[derive(Deserialize)]
pub(super) struct Asked {
    client_id: String,
    response_type: String,
    redirect_uri: String,
    state: String,
    code_challenge: String,
    code_challenge_method: String,
}

impl Asked {
    /// Where the command line listens. A request that is refused is sent nowhere.
    fn listener(&self) -> Result<Url> {
        let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
        let is_hash = self.code_challenge.len() == 43 && self.code_challenge.bytes().all(is_base64);
        if self.response_type != "code" || self.code_challenge_method != "S256" || !is_hash {
            return Err(Error::invalid("a login needs the code flow, with PKCE and S256"));
        }
        let is_listener = |url: &Url| {
            let (host, port) = (url.host_str().unwrap_or_default(), url.port().unwrap_or_default());
            ["localhost", "127.0.0.1"].contains(&host)
                && port >= 1024
                && self.redirect_uri == format!("http://{host}:{port}/login")
        };
        let listener = Url::parse(&self.redirect_uri).ok().filter(is_listener);
        listener
            .ok_or_else(|| Error::invalid("a login returns only to http://localhost:PORT/login"))
    }
}

pub(super) async fn ask(
    viewer: Viewer,
    uri: Uri,
    Parameters(asked): Parameters<Asked>,
) -> Result<Response> {
    let listener = asked.listener()?;
    let here = format!("{}?{}", uri.path(), uri.query().unwrap_or_default());
    let Some(caller) = viewer.caller() else {
        return Ok(Redirect::to(&Viewer::sign_in_link(&here)).into_response());
    };
    let most = caller.identity().role;
    // Stock clients only ever read.
    let (program, usual) = match asked.client_id.as_str() {
        "wardian" => (html! { code { "wardian login" } }, most),
        _ => (html! { code { "tofu login" } " or " code { "terraform login" } }, Role::Reader),
    };
    let choices = html! {
        (role_field("The most that it may do", most, usual))
        p.actions {
            button.primary name="decision" value="allow" { "Allow" }
            button name="decision" value="deny" { "Deny" }
        }
    };
    let content = html! {
        div.narrow.card {
            h1 { "Log in from a terminal" }
            p {
                "A program on this computer asks for a token that acts as "
                strong { (caller.account) } " for up to 30 days."
            }
            p { "Allow it only if you have just run " (program) "." }
            (viewer.form(&here, choices))
        }
    };
    // Browsers hold the redirect that answers a form to this directive too.
    let allowed = format!("form-action {}", listener.origin().ascii_serialization());
    let policy = frame::POLICY.replace("form-action", &allowed);
    let page = Page::new("Log in from a terminal", content);
    Ok(([(CONTENT_SECURITY_POLICY, policy)], page).into_response())
}

#[derive(Deserialize)]
pub(super) struct Answer {
    decision: String,
    role: Role,
}

pub(super) async fn answer(
    State(registry): Shared,
    Parameters(asked): Parameters<Asked>,
    Submitted(by, Answer { decision, role }): Submitted<Answer>,
) -> Result<Redirect> {
    let mut listener = asked.listener()?;
    if decision == "allow" {
        let role = role.min(by.identity().role);
        let (challenge, redirect_uri) = (asked.code_challenge, asked.redirect_uri);
        let consent = Consent { by, role, challenge, redirect_uri };
        let code = registry.database.record_consent(&consent).await?;
        listener.query_pairs_mut().append_pair("code", code.reveal());
    } else {
        listener.query_pairs_mut().append_pair("error", "access_denied");
    }
    listener.query_pairs_mut().append_pair("state", &asked.state);
    Ok(Redirect::to(listener.as_str()))
}
