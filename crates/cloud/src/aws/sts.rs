//! Roles and accounts. The SDK's own providers lack tokens that are not files.

use std::time::UNIX_EPOCH;

use aws_credential_types::Credentials;
use http::Method;
use serde::Deserialize;
use url::form_urlencoded;

use super::{CLOUD, Session};
use crate::{Answer, Error, Kind, Request, Setting, Settings};

pub const ROLE: &[Setting] = &[
    Setting::text("role_arn"),
    Setting::text("duration"),
    Setting::text("external_id"),
    Setting::text("policy"),
    Setting::new("policy_arns", Kind::List),
    Setting::text("session_name"),
    Setting::text("source_identity"),
    Setting::new("tags", Kind::Map),
    Setting::new("transitive_tag_keys", Kind::List),
];

pub const WEB_IDENTITY: &[Setting] = &[
    Setting::text("role_arn").env(&["AWS_ROLE_ARN"]),
    Setting::text("duration"),
    Setting::text("policy"),
    Setting::new("policy_arns", Kind::List),
    Setting::text("session_name").env(&["AWS_ROLE_SESSION_NAME"]),
    Setting::text("web_identity_token").env(&["AWS_WEB_IDENTITY_TOKEN"]),
    Setting::text("web_identity_token_file").env(&["AWS_WEB_IDENTITY_TOKEN_FILE"]),
];

type Form = Vec<(String, String)>;

#[derive(Deserialize)]
struct Reply<T> {
    #[serde(rename = "AssumeRoleResult", alias = "AssumeRoleWithWebIdentityResult")]
    #[serde(alias = "GetCallerIdentityResult")]
    result: T,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Assumed {
    credentials: Issued,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Issued {
    access_key_id: String,
    secret_access_key: String,
    session_token: String,
    expiration: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Identity {
    account: String,
}

pub fn assume_role(session: &Session, source: Credentials) -> Result<Credentials, Error> {
    let request = request(session, "AssumeRole", role_form(&session.settings, "assume_role")?)?;
    issued(session.send_as(source, "sts", request)?)
}

pub fn assume_role_with_web_identity(session: &Session) -> Result<Credentials, Error> {
    const BLOCK: &str = "assume_role_with_web_identity";
    let name = format!("{BLOCK}.web_identity_token");
    let token = session.settings.text_or_file(&name, &format!("{name}_file"))?;
    let mut form = role_form(&session.settings, BLOCK)?;
    let token =
        token.ok_or_else(|| Error::setting(&name, "is required, or web_identity_token_file"))?;
    form.push(("WebIdentityToken".into(), token));
    issued(session.transport.send(request(session, "AssumeRoleWithWebIdentity", form)?)?)
}

pub fn check_account(session: &Session, credentials: &Credentials) -> Result<(), Error> {
    let [allowed, forbidden] =
        ["allowed_account_ids", "forbidden_account_ids"].map(|it| session.settings.list(it));
    if allowed.is_empty() && forbidden.is_empty() {
        return Ok(());
    }
    let request = request(session, "GetCallerIdentity", Form::new())?;
    let reply: Reply<Identity> =
        session.send_as(credentials.clone(), "sts", request)?.ok()?.xml()?;
    let account = reply.result.account.as_str();
    if forbidden.contains(&account) {
        Err(Error::setting(
            "forbidden_account_ids",
            format!("lists the credentials' account, {account}"),
        ))
    } else if !allowed.is_empty() && !allowed.contains(&account) {
        Err(Error::setting(
            "allowed_account_ids",
            format!("does not list the credentials' account, {account}"),
        ))
    } else {
        Ok(())
    }
}

fn role_form(settings: &Settings, block: &str) -> Result<Form, Error> {
    let name = |name: &str| format!("{block}.{name}");
    let mut form = Form::new();
    let mut add = |key: &str, value: &str| form.push((key.into(), value.into()));
    add("RoleArn", settings.required(&name("role_arn"))?);
    add("RoleSessionName", settings.text(&name("session_name")).unwrap_or("wardian"));
    for (key, setting) in
        [("ExternalId", "external_id"), ("Policy", "policy"), ("SourceIdentity", "source_identity")]
    {
        settings.text(&name(setting)).into_iter().for_each(|value| add(key, value.trim()));
    }
    if let Some(text) = settings.text(&name("duration")) {
        // The older spelling of this setting is a number of seconds.
        let seconds =
            text.parse().or_else(|_| text.parse().map(|it: jiff::SignedDuration| it.as_secs()));
        let seconds =
            seconds.map_err(|_| Error::setting(&name("duration"), "must be like 15m or 1h30m"))?;
        add("DurationSeconds", &seconds.to_string());
    }
    for (arn, n) in settings.list(&name("policy_arns")).into_iter().zip(1..) {
        add(&format!("PolicyArns.member.{n}.arn"), arn);
    }
    for ((key, value), n) in settings.map(&name("tags")).into_iter().zip(1..) {
        add(&format!("Tags.member.{n}.Key"), key);
        add(&format!("Tags.member.{n}.Value"), value);
    }
    for (key, n) in settings.list(&name("transitive_tag_keys")).into_iter().zip(1..) {
        add(&format!("TransitiveTagKeys.member.{n}"), key);
    }
    Ok(form)
}

fn request(session: &Session, action: &str, form: Form) -> Result<Request, Error> {
    let mut body = form_urlencoded::Serializer::new(String::new());
    body.append_pair("Action", action).append_pair("Version", "2011-06-15").extend_pairs(form);
    let request = Request::new(Method::POST, session.endpoint("sts")?);
    Ok(request.body("application/x-www-form-urlencoded", body.finish()))
}

fn issued(answer: Answer) -> Result<Credentials, Error> {
    let refused = |error| Error::Credentials {
        cloud: CLOUD,
        cause: format!("cannot assume the role: {error}"),
    };
    let reply: Reply<Assumed> = answer.ok().and_then(|answer| answer.xml()).map_err(refused)?;
    let Issued { access_key_id, secret_access_key, session_token, expiration } =
        reply.result.credentials;
    let expiry =
        expiration.parse::<jiff::Timestamp>().map_err(|error| Error::credentials(CLOUD, &error))?;
    Ok(Credentials::new(
        access_key_id,
        secret_access_key,
        Some(session_token),
        Some(UNIX_EPOCH + expiry.as_duration().unsigned_abs()),
        "sts",
    ))
}
