//! Accounts, which only admins manage.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use wardian_package::api::{Account, AccountChange, AccountList, NewAccount, handle};

use super::input::Segment;
use super::{Need, Payload, Route, Shared};
use crate::caller::Caller;
use crate::error::{Error, Result};

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::get("/api/v1/accounts", Need::Admin, list)
            .summary("List the accounts")
            .returns("AccountList"),
        Route::post("/api/v1/accounts", Need::Admin, create)
            .summary("Make an account for a person or a service")
            .returns("Account")
            .takes("NewAccount", "The account", NewAccount { name: "ada".into(), admin: false })
            .answers(201, "The account")
            .answers(409, "The name is taken"),
        Route::patch("/api/v1/accounts/{account}", Need::Admin, change)
            .summary("Promote, demote, disable or enable an account")
            .returns("Account")
            .takes(
                "AccountChange",
                "What to change",
                AccountChange { admin: None, disabled: Some(true) },
            )
            .answers(200, "The account")
            .answers(409, "Admins cannot demote or disable themselves"),
    ]
}

pub(super) fn account_name(text: &str) -> Result<String> {
    handle(text, "an account's name").map_err(Error::invalid)
}

async fn list(State(registry): Shared) -> Result<Json<AccountList>> {
    Ok(Json(AccountList { accounts: registry.database.accounts().await? }))
}

async fn create(
    State(registry): Shared,
    caller: Caller,
    Payload(new): Payload<NewAccount>,
) -> Result<(StatusCode, Json<Account>)> {
    let name = account_name(&new.name)?;
    let account = registry.database.create_account(&caller, &name, new.admin).await?;
    Ok((StatusCode::CREATED, Json(account)))
}

async fn change(
    State(registry): Shared,
    caller: Caller,
    Segment(name): Segment<String>,
    Payload(change): Payload<AccountChange>,
) -> Result<Json<Account>> {
    Ok(Json(registry.database.change_account(&caller, &account_name(&name)?, change).await?))
}
