//! Managing a namespace's webhooks.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;
use url::Url;
use wardian_package::api::{DeliveryList, NewWebhook, Topic, WebhookList, WebhookSecret, handle};

use super::input::Segment;
use super::{NamespacePath, Need, Payload, Route, Shared};
use crate::caller::Caller;
use crate::error::{Error, Result};
use crate::webhooks::secret_text;

const BASE: &str = "/api/v1/namespaces/{namespace}/webhooks";
const LONGEST_URL: usize = 2048;

pub(super) fn routes() -> Vec<Route> {
    let example = NewWebhook {
        name: "deploy".into(),
        url: "https://ci.example.com/hooks/wardian".into(),
        events: [Topic::Publish, Topic::Revoke].into(),
    };
    let deliveries_path = format!("{BASE}/{{webhook}}/deliveries");
    vec![
        Route::get(BASE, Need::Owner, list)
            .summary("List a namespace's webhooks")
            .returns("WebhookList"),
        Route::post(BASE, Need::Owner, create)
            .summary("Add a webhook")
            .takes("NewWebhook", "With no events, it gets all", example)
            .returns("WebhookSecret")
            .answers(201, "The secret that signs its deliveries, which cannot be shown again")
            .answers(409, "The name is taken, or the namespace has too many webhooks")
            .answers(422, "The registry may not connect to that address"),
        Route::delete(format!("{BASE}/{{webhook}}"), Need::Owner, delete)
            .summary("Delete a webhook, with its queue and its history")
            .answers(204, "Done"),
        Route::post(format!("{BASE}/{{webhook}}/ping"), Need::Owner, ping)
            .summary("Send a webhook a trial message")
            .answers(202, "It is queued"),
        Route::get(&deliveries_path, Need::Owner, deliveries)
            .summary("List a webhook's pending and recent deliveries")
            .returns("DeliveryList"),
        Route::post(format!("{deliveries_path}/{{delivery}}/retry"), Need::Owner, retry)
            .summary("Send a delivery again")
            .answers(202, "It is queued")
            .answers(409, "It is being sent"),
    ]
}

#[derive(Deserialize)]
struct WebhookPath {
    webhook: String,
    #[serde(default)]
    delivery: String,
}

fn checked_name(text: &str) -> Result<String> {
    handle(text, "a webhook's name").map_err(Error::invalid)
}

async fn list(
    State(registry): Shared,
    NamespacePath(namespace): NamespacePath,
) -> Result<Json<WebhookList>> {
    Ok(Json(WebhookList { webhooks: registry.database.webhooks(&namespace).await? }))
}

async fn create(
    State(registry): Shared,
    caller: Caller,
    NamespacePath(namespace): NamespacePath,
    Payload(NewWebhook { name, url, events }): Payload<NewWebhook>,
) -> Result<(StatusCode, Json<WebhookSecret>)> {
    let url = Url::parse(&url).ok().filter(|url| url.as_str().len() <= LONGEST_URL);
    let url = url.ok_or_else(|| {
        Error::invalid(format_args!(
            "the URL must be like https://HOST/PATH, in {LONGEST_URL} bytes"
        ))
    })?;
    let allowed = registry.outbound.check(&url);
    allowed.map_err(|reason| Error::refused(StatusCode::UNPROCESSABLE_ENTITY, reason))?;
    let events = if events.is_empty() { Topic::ALL.into() } else { events };
    let new = NewWebhook { name: checked_name(&name)?, url: url.into(), events };
    let key = registry.database.create_webhook(&caller, &namespace, &new).await?;
    Ok((StatusCode::CREATED, Json(WebhookSecret { secret: secret_text(&key) })))
}

async fn delete(
    State(registry): Shared,
    caller: Caller,
    NamespacePath(namespace): NamespacePath,
    Segment(path): Segment<WebhookPath>,
) -> Result<StatusCode> {
    registry.database.delete_webhook(&caller, (&namespace, &checked_name(&path.webhook)?)).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn ping(
    State(registry): Shared,
    caller: Caller,
    NamespacePath(namespace): NamespacePath,
    Segment(path): Segment<WebhookPath>,
) -> Result<StatusCode> {
    registry.database.ping_webhook(&caller, (&namespace, &checked_name(&path.webhook)?)).await?;
    Ok(StatusCode::ACCEPTED)
}

async fn deliveries(
    State(registry): Shared,
    NamespacePath(namespace): NamespacePath,
    Segment(path): Segment<WebhookPath>,
) -> Result<Json<DeliveryList>> {
    let name = checked_name(&path.webhook)?;
    Ok(Json(DeliveryList { deliveries: registry.database.deliveries((&namespace, &name)).await? }))
}

async fn retry(
    State(registry): Shared,
    caller: Caller,
    NamespacePath(namespace): NamespacePath,
    Segment(path): Segment<WebhookPath>,
) -> Result<StatusCode> {
    let name = checked_name(&path.webhook)?;
    let delivery = handle(&path.delivery, "a delivery's id").map_err(Error::invalid)?;
    registry.database.redeliver(&caller, (&namespace, &name), &delivery).await?;
    Ok(StatusCode::ACCEPTED)
}
