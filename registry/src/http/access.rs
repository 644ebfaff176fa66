//! Decides whether a request may reach its handler.

use std::convert::Infallible;

use axum::extract::{FromRequestParts, OptionalFromRequestParts, RawPathParams};
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use wardian_package::api::Role;

use super::Registry;
use crate::caller::Caller;
use crate::db::now;
use crate::error::{Error, Result};
use crate::token::Secret;

/// What a route asks of its caller. The roles are in the namespace that the path names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Need {
    Nothing,
    /// The handler checks a signature in the URL.
    SignedUrl,
    /// A token is optional, and the handler shows only what its holder may see.
    Anyone,
    Token,
    /// Or nothing at all, if the namespace is public.
    Reader,
    Publisher,
    Owner,
    Admin,
}

impl Need {
    /// Leaves the [`Caller`] in the request, for the handler to extract.
    pub(super) async fn check(self, registry: &Registry, parts: &mut Parts) -> Result<()> {
        if matches!(self, Self::Nothing | Self::SignedUrl) {
            return Ok(());
        }
        let caller = registry.authenticate(&parts.headers).await?;
        match (self, &caller) {
            (Self::Reader, _) => registry.require(Role::Reader, &caller, parts).await?,
            (Self::Publisher, _) => registry.require(Role::Publisher, &caller, parts).await?,
            (Self::Owner, _) => registry.require(Role::Owner, &caller, parts).await?,
            (Self::Token | Self::Admin, None) => return Err(no_token()),
            (Self::Admin, Some(caller)) if !caller.is_admin() => {
                return Err(Error::forbidden("this takes an admin token"));
            }
            (Self::Nothing | Self::SignedUrl | Self::Anyone | Self::Token | Self::Admin, _) => {}
        }
        if let Some(caller) = caller {
            parts.extensions.insert(caller);
        }
        Ok(())
    }
}

impl Registry {
    async fn caller(&self, secret: &Secret) -> Result<Option<Caller>> {
        let load = || self.database.caller(secret);
        Ok(self.callers.get(&secret.hash(), self.changes.stamp(None), load).await?)
    }

    /// Only a yes is cached, so a private namespace takes as long to refuse as an absent one.
    pub async fn is_public(&self, namespace: &str) -> Result<bool> {
        let load = async || Ok(self.database.is_public(namespace).await?.then_some(()));
        Ok(self.public_namespaces.get(namespace, self.changes.stamp(None), load).await?.is_some())
    }

    /// A bad token is refused even where none is needed, so that its holder finds out.
    pub async fn authenticate(&self, headers: &HeaderMap) -> Result<Option<Caller>> {
        let Some(header) = headers.get(AUTHORIZATION) else { return Ok(None) };
        let secret = (header.to_str().ok().and_then(|text| text.split_once(' ')))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
            .map(|(_, token)| Secret::presented(token.trim()))
            .ok_or_else(no_token)?;
        let caller = self.caller(&secret).await?.ok_or_else(Error::bad_token)?;
        if caller.token.expires_at.is_some_and(|end| end <= now()) {
            return Err(Error::refused(StatusCode::UNAUTHORIZED, "the token has expired"));
        }
        Ok(Some(caller))
    }

    /// To an outsider, a private namespace looks exactly like one that does not exist.
    async fn require(&self, need: Role, caller: &Option<Caller>, parts: &mut Parts) -> Result<()> {
        let NamespacePath(namespace) = NamespacePath::from_request_parts(parts, &()).await?;
        let role = caller.as_ref().and_then(|caller| caller.role_in(&namespace));
        if role >= Some(need) {
            return Ok(());
        }
        let is_visible = role.is_some() || self.is_public(&namespace).await?;
        match (caller, is_visible) {
            (_, true) if need == Role::Reader => Ok(()),
            (None, _) => Err(no_token()),
            (Some(_), false) => Err(Error::hidden_namespace(&namespace)),
            (Some(_), true) => Err(Error::forbidden(format_args!(
                "this takes the role {need} in {namespace}, for both the account and its token"
            ))),
        }
    }
}

fn no_token() -> Error {
    Error::refused(StatusCode::UNAUTHORIZED, "a bearer token is required")
}

/// The namespace that a path names, in lower case.
pub struct NamespacePath(pub String);

impl<S: Sync> FromRequestParts<S> for NamespacePath {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let segments = RawPathParams::from_request_parts(parts, &()).await;
        let segments = segments.map_err(Error::invalid)?;
        let segment = segments.iter().find(|(name, _)| *name == "namespace");
        let (_, text) = segment.ok_or_else(|| anyhow::anyhow!("the route has no namespace"))?;
        wardian_package::namespace_name(text).map(Self).map_err(Error::invalid)
    }
}

impl<S: Sync> FromRequestParts<S> for Caller {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        parts.extensions.get().cloned().ok_or_else(no_token)
    }
}

impl<S: Sync> OptionalFromRequestParts<S> for Caller {
    type Rejection = Infallible;

    async fn from_request_parts(
        parts: &mut Parts,
        _: &S,
    ) -> std::result::Result<Option<Self>, Infallible> {
        Ok(parts.extensions.get().cloned())
    }
}
