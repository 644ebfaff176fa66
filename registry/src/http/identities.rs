//! CI without stored tokens: the jobs that a namespace trusts, and the tokens that they get.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use wardian_package::api::{
    IdentityToken, IssuedToken, Role, TrustedIdentity, TrustedIdentityList, handle,
};

use super::input::Segment;
use super::{NamespacePath, Need, Payload, Registry, Route, Shared};
use crate::caller::Caller;
use crate::error::{Error, Result};

pub(super) fn routes() -> Vec<Route> {
    let example = TrustedIdentity {
        issuer: "github".into(),
        repository: "acme/modules".into(),
        repository_id: None,
        git_ref: Some("refs/tags/*".into()),
        environment: Some("publish".into()),
        pull_requests: false,
        role: Role::Publisher,
    };
    let token = IdentityToken { identity_token: "HEADER.CLAIMS.SIGNATURE".into() };
    let one = "/api/v1/namespaces/{namespace}/identities/{identity}";
    vec![
        Route::get("/api/v1/namespaces/{namespace}/identities", Need::Owner, list)
            .summary("List the CI identities that a namespace trusts")
            .returns("TrustedIdentityList"),
        Route::put(one, Need::Owner, set)
            .summary("Trust a repository's CI jobs, in place of any identity of that name")
            .takes("TrustedIdentity", "Which jobs, and their role", example)
            .answers(204, "Done"),
        Route::delete(one, Need::Owner, remove)
            .summary("Stop trusting an identity, even in jobs that are running")
            .answers(204, "Done"),
        Route::post("/api/v1/job-tokens", Need::Nothing, trade)
            .summary("Trade a CI job's identity token for a short-lived token")
            .takes("IdentityToken", "Its audience is https://HOST", token)
            .returns("IssuedToken")
            .answers(201, "A token for the namespaces that trust the job")
            .answers(401, "The identity token is not valid here, or has been used")
            .answers(403, "No namespace trusts the job"),
    ]
}

impl Registry {
    /// For an owner of the namespace. `None` removes the identity.
    pub async fn set_identity(
        &self,
        by: &Caller,
        (namespace, name): (&str, &str),
        identity: Option<TrustedIdentity>,
    ) -> Result<()> {
        let name = handle(name, "an identity's name").map_err(Error::invalid)?;
        let identity = identity.map(|it| self.identities.jobs.checked(it)).transpose()?;
        self.database.set_identity(by, (namespace, &name), identity.as_ref()).await
    }
}

async fn list(
    State(registry): Shared,
    NamespacePath(namespace): NamespacePath,
) -> Result<Json<TrustedIdentityList>> {
    Ok(Json(TrustedIdentityList { identities: registry.database.identities(&namespace).await? }))
}

async fn set(
    State(registry): Shared,
    caller: Caller,
    NamespacePath(namespace): NamespacePath,
    Segment((_, name)): Segment<(String, String)>,
    Payload(identity): Payload<TrustedIdentity>,
) -> Result<StatusCode> {
    registry.set_identity(&caller, (&namespace, &name), Some(identity)).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn remove(
    State(registry): Shared,
    caller: Caller,
    NamespacePath(namespace): NamespacePath,
    Segment((_, name)): Segment<(String, String)>,
) -> Result<StatusCode> {
    registry.set_identity(&caller, (&namespace, &name), None).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn trade(
    State(registry): Shared,
    Payload(IdentityToken { identity_token }): Payload<IdentityToken>,
) -> Result<(StatusCode, Json<IssuedToken>)> {
    let job = registry.identities.jobs.verify(&identity_token).await?;
    Ok((StatusCode::CREATED, Json(registry.database.admit_job(&job).await?)))
}
