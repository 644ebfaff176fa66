//! Deprecating, yanking, revoking and countersigning a version.

use axum::extract::State;
use axum::http::StatusCode;
use jiff::civil::Date;
use wardian_package::Envelope;
use wardian_package::api::{Mark, Notice};
use wardian_text::is_unprintable;

use super::{Need, Payload, ReleasePath, Route, Shared};
use crate::caller::Caller;
use crate::error::{Error, Result};

const LONGEST_TEXT: usize = 500;

pub(super) fn routes() -> Vec<Route> {
    // A publisher's token lives in CI, and whoever steals it must not lift a revocation.
    let marks = [
        (Mark::Deprecated, Need::Publisher, "Deprecate a version", "Lift a deprecation"),
        (Mark::Yanked, Need::Publisher, "Yank a version", "Lift a yank"),
        (Mark::Revoked, Need::Owner, "Revoke a version", "Lift a revocation"),
    ];
    let example = Notice {
        reason: "It does not support IPv6".into(),
        replacement: Some("2.0.0".into()),
        date: Some("2030-06-30".into()),
    };
    Route::for_packages(|base| {
        let mut routes = vec![
            Route::post(format!("{base}/{{version}}/signatures"), Need::Publisher, countersign)
                .summary("Countersign a version")
                .takes(
                    "Envelope",
                    "The version's statement, signed by a valid key",
                    example_envelope(),
                )
                .answers(204, "Done")
                .answers(409, "The version has another statement, or too many signatures"),
        ];
        for (mark, need, setting, lifting) in marks {
            let path = format!("{base}/{{version}}/{mark}");
            let set =
                move |registry: Shared, by: Caller, at: ReleasePath, body: Payload<Notice>| {
                    change(registry, by, at, mark, Some(body.0))
                };
            let lift = move |registry: Shared, by: Caller, at: ReleasePath| {
                change(registry, by, at, mark, None)
            };
            routes.extend([
                Route::put(&path, need, set)
                    .summary(setting)
                    .takes(
                        "Notice",
                        "What consumers are told; only the reason is required",
                        &example,
                    )
                    .answers(204, "Done"),
                Route::delete(path, need, lift).summary(lifting).answers(204, "Done"),
            ]);
        }
        routes
    })
}

pub(super) fn example_envelope() -> serde_json::Value {
    let signature = serde_json::json!({"keyid": "ed25519:HEX", "sig": "BASE64"});
    serde_json::json!({"payloadType": "TYPE", "payload": "BASE64", "signatures": [signature]})
}

async fn change(
    State(registry): Shared,
    caller: Caller,
    ReleasePath(package, version): ReleasePath,
    mark: Mark,
    notice: Option<Notice>,
) -> Result<StatusCode> {
    notice.iter().try_for_each(check_notice)?;
    registry.database.mark(&caller, (&package, &version), mark, notice).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn countersign(
    State(registry): Shared,
    caller: Caller,
    ReleasePath(package, version): ReleasePath,
    Payload(envelope): Payload<Envelope>,
) -> Result<StatusCode> {
    registry.database.countersign(&caller, (&package, &version), envelope).await?;
    Ok(StatusCode::NO_CONTENT)
}

fn check_notice(Notice { reason, replacement, date }: &Notice) -> Result<()> {
    check_line("reason", reason)?;
    replacement.iter().try_for_each(|text| check_line("replacement", text))?;
    let is_date = |text: &str| text.parse::<Date>().is_ok_and(|date| date.to_string() == text);
    match date.as_deref().is_none_or(is_date) {
        true => Ok(()),
        false => Err(Error::invalid("the date must be a day of the calendar, as YYYY-MM-DD")),
    }
}

/// For text that other people's terminals will show.
pub fn check_line(what: &str, text: &str) -> Result<()> {
    let is_too_long = text.chars().count() > LONGEST_TEXT;
    if text.trim().is_empty() || is_too_long || text.contains(is_unprintable) {
        return Err(Error::invalid(format_args!(
            "the {what} must be one line of 1 to {LONGEST_TEXT} characters, with no control \
             characters"
        )));
    }
    Ok(())
}
