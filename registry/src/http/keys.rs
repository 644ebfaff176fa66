//! A namespace's keys. What adds trust is signed; what takes it away needs only an owner's token,
//! so that an emergency does not wait for an offline key.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;
use wardian_package::api::{KeyEnd, KeyList, Reason, UnvouchedList};
use wardian_package::{Endorsement, Envelope, PublicKey};

use super::input::Segment;
use super::lifecycle::{check_line, example_envelope};
use super::{NamespacePath, Need, Payload, Route, Shared};
use crate::caller::Caller;
use crate::error::{Error, Result};

const BASE: &str = "/api/v1/namespaces/{namespace}";

pub(super) fn routes() -> Vec<Route> {
    let mut routes = vec![
        Route::get(format!("{BASE}/keys"), Need::Reader, list)
            .summary("List a namespace's keys")
            .returns("KeyList")
            .answers(200, "The roots, the endorsements, and the retired and compromised keys"),
        Route::get(format!("{BASE}/unvouched"), Need::Reader, unvouched)
            .summary("List the releases that need countersigning")
            .returns("UnvouchedList")
            .answers(200, "Those that no valid key has signed, and that are not revoked"),
        Route::put(format!("{BASE}/keys/{{key}}"), Need::Owner, register)
            .summary("Register a root key")
            .answers(204, "Done")
            .answers(409, "The namespace has an owner key, or this key has been ended"),
        Route::post(format!("{BASE}/endorsements"), Need::Owner, endorse)
            .summary("Add a key, by endorsement")
            .takes("Envelope", "An endorsement, signed by an owner key", example_envelope())
            .answers(204, "Done")
            .answers(409, "The endorsed key is retired or compromised"),
    ];
    for (end, summary) in [
        (KeyEnd::Retired, "Retire a key: its releases stay valid, and it signs no more"),
        (KeyEnd::Compromised, "Declare a key compromised: nothing that it signed counts"),
    ] {
        let handler = move |registry: Shared,
                            by: Caller,
                            namespace: NamespacePath,
                            key: Segment<KeyPath>,
                            body: Payload<Reason>| {
            end_key(registry, by, (namespace.0, key.0.key), end, body.0.reason)
        };
        routes.push(
            Route::put(format!("{BASE}/keys/{{key}}/{end}"), Need::Owner, handler)
                .summary(summary)
                .takes("Reason", "Why", Reason { reason: "The laptop was replaced".into() })
                .answers(204, "Done"),
        );
    }
    routes
}

#[derive(Deserialize)]
struct KeyPath {
    key: PublicKey,
}

async fn list(
    State(registry): Shared,
    NamespacePath(name): NamespacePath,
) -> Result<Json<KeyList>> {
    registry.database.keys(&name).await.map(Json)
}

async fn unvouched(
    State(registry): Shared,
    NamespacePath(name): NamespacePath,
) -> Result<Json<UnvouchedList>> {
    Ok(Json(UnvouchedList { releases: registry.database.unvouched(&name).await? }))
}

async fn register(
    State(registry): Shared,
    caller: Caller,
    NamespacePath(name): NamespacePath,
    Segment(KeyPath { key }): Segment<KeyPath>,
) -> Result<StatusCode> {
    registry.database.register_key(&caller, &name, key).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn endorse(
    State(registry): Shared,
    caller: Caller,
    NamespacePath(name): NamespacePath,
    Payload(envelope): Payload<Envelope>,
) -> Result<StatusCode> {
    let (_, endorsement) = Endorsement::open(&envelope, &name).map_err(Error::invalid)?;
    check_line("key's name", &endorsement.name)?;
    registry.database.endorse(&caller, &name, &envelope).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn end_key(
    State(registry): Shared,
    caller: Caller,
    (namespace, key): (String, PublicKey),
    end: KeyEnd,
    reason: String,
) -> Result<StatusCode> {
    check_line("reason", &reason)?;
    registry.database.end_key(&caller, (&namespace, key), end, &reason).await?;
    Ok(StatusCode::NO_CONTENT)
}
