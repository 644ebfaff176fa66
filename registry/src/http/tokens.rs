//! Tokens. Any token can make a narrower one; only an admin's can make one for somebody else.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use wardian_package::api::{Identity, IssuedToken, NewToken, Role, Token, TokenList, handle};
use wardian_package::namespace_name;

use super::accounts::account_name;
use super::input::Segment;
use super::{Need, Payload, Registry, Route, Shared};
use crate::caller::Caller;
use crate::db::now;
use crate::error::{Error, Result};

const USUAL_LIFETIME: i64 = 90 * 24 * 60 * 60;
const MOST_NAMESPACES: usize = 100;

pub(super) fn routes() -> Vec<Route> {
    let example = NewToken {
        name: "ci".into(),
        account: None,
        role: Role::Publisher,
        namespaces: ["acme".into()].into(),
        lifetime: Some(86_400),
    };
    vec![
        Route::get("/api/v1/whoami", Need::Token, whoami)
            .summary("Describe the caller's token")
            .returns("Identity"),
        Route::get("/api/v1/tokens", Need::Token, list)
            .summary("List the account's working tokens, or for an admin everybody's")
            .returns("TokenList"),
        Route::post("/api/v1/tokens", Need::Token, create)
            .summary("Make a token that may do no more than the caller's, for no longer")
            .returns("IssuedToken")
            .takes("NewToken", "The token; its lifetime is in seconds", example)
            .answers(201, "The token, with its secret, which cannot be shown again")
            .answers(409, "The account has a working token of that name"),
        Route::delete("/api/v1/tokens/{account}/{token}", Need::Token, revoke)
            .summary("Revoke a token, and those that were made with it")
            .answers(204, "Revoked"),
    ]
}

impl Registry {
    pub async fn tokens_of(&self, caller: &Caller) -> Result<Vec<Token>> {
        let account = (!caller.is_admin()).then_some(caller.account.as_str());
        let mut tokens = self.database.tokens(account).await?;
        // A wider token would name namespaces that this one may not know of.
        tokens.retain(|token| caller.token.covers(token));
        Ok(tokens)
    }

    pub async fn revoke_token(&self, by: &Caller, account: &str, name: &str) -> Result<()> {
        self.database.revoke_token(by, &own_or_managed(by, account)?, &token_name(name)?).await
    }
}

async fn whoami(caller: Caller) -> Json<Identity> {
    Json(caller.identity())
}

async fn list(State(registry): Shared, caller: Caller) -> Result<Json<TokenList>> {
    Ok(Json(TokenList { tokens: registry.tokens_of(&caller).await? }))
}

async fn create(
    State(registry): Shared,
    caller: Caller,
    Payload(new): Payload<NewToken>,
) -> Result<(StatusCode, Json<IssuedToken>)> {
    let token = allowed_token(&caller, new)?;
    let secret = registry.database.create_token(&caller, &token).await?.reveal().to_owned();
    Ok((StatusCode::CREATED, Json(IssuedToken { secret, token })))
}

pub fn allowed_token(caller: &Caller, new: NewToken) -> Result<Token> {
    if caller.is_job() {
        return Err(Error::forbidden("a CI job's token cannot make another"));
    }
    let namespaces = new.namespaces.iter().map(|name| namespace_name(name).map_err(Error::invalid));
    let created_at = now();
    let last_moment = caller.token.expires_at.filter(|_| !caller.is_admin()).unwrap_or(i64::MAX);
    let expires_at = match new.lifetime {
        Some(0) => return Err(Error::invalid("a token must last for at least a second")),
        Some(seconds) => created_at + i64::from(seconds),
        None => last_moment.min(created_at + USUAL_LIFETIME),
    };
    let token = Token {
        account: own_or_managed(caller, new.account.as_ref().unwrap_or(&caller.account))?,
        name: token_name(&new.name)?,
        role: new.role,
        namespaces: namespaces.collect::<Result<_>>()?,
        created_at,
        expires_at: Some(expires_at),
    };
    if token.namespaces.len() > MOST_NAMESPACES {
        Err(Error::invalid(format_args!("a token names at most {MOST_NAMESPACES} namespaces")))
    } else if token.role == Role::Admin && !token.namespaces.is_empty() {
        Err(Error::invalid("an admin token cannot be confined to namespaces; use the role owner"))
    } else if !caller.token.covers(&token) {
        Err(Error::forbidden("a token cannot make one with a higher role or more namespaces"))
    } else if expires_at > last_moment {
        Err(Error::forbidden("a token cannot make one that outlasts it; ask an admin"))
    } else {
        Ok(token)
    }
}

async fn revoke(
    State(registry): Shared,
    caller: Caller,
    Segment((account, name)): Segment<(String, String)>,
) -> Result<StatusCode> {
    registry.revoke_token(&caller, &account, &name).await?;
    Ok(StatusCode::NO_CONTENT)
}

fn own_or_managed(caller: &Caller, account: &str) -> Result<String> {
    let account = account_name(account)?;
    let is_allowed = account == caller.account || caller.is_admin();
    let refusal = || Error::forbidden("only an admin token manages another account's tokens");
    is_allowed.then_some(account).ok_or_else(refusal)
}

fn token_name(text: &str) -> Result<String> {
    handle(text, "a token's name").map_err(Error::invalid)
}
