//! Namespaces and their members.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use wardian_package::api::{
    MemberList, Membership, Namespace, NamespaceList, NewNamespace, Role, Visibility,
};
use wardian_package::namespace_name;

use super::accounts::account_name;
use super::input::Segment;
use super::{NamespacePath, Need, Payload, Registry, Route, Shared};
use crate::caller::Caller;
use crate::error::{Error, Result};

pub(super) fn routes() -> Vec<Route> {
    let example = NewNamespace { name: "acme".into(), owner: Some("ada".into()), public: false };
    let member = "/api/v1/namespaces/{namespace}/members/{account}";
    vec![
        Route::get("/api/v1/namespaces", Need::Anyone, list)
            .summary("List the namespaces")
            .returns("NamespaceList"),
        Route::post("/api/v1/namespaces", Need::Admin, create)
            .summary("Start a namespace")
            .returns("Namespace")
            .takes("NewNamespace", "The namespace", example)
            .answers(201, "The namespace")
            .answers(409, "The name is taken"),
        Route::patch("/api/v1/namespaces/{namespace}", Need::Owner, change)
            .summary("Make a namespace public or private")
            .takes(
                "Visibility",
                "Whether anybody may read it, with no token",
                Visibility { public: true },
            )
            .answers(204, "Done"),
        Route::get("/api/v1/namespaces/{namespace}/members", Need::Owner, members)
            .summary("List a namespace's members")
            .returns("MemberList"),
        Route::put(member, Need::Owner, set_member)
            .summary("Add a member, or change a member's role")
            .takes("Membership", "reader, publisher or owner", Membership { role: Role::Publisher })
            .answers(204, "Done")
            .answers(409, "That would leave no owner"),
        Route::delete(member, Need::Owner, remove_member)
            .summary("Remove a member")
            .answers(204, "Done")
            .answers(409, "That would leave no owner"),
    ]
}

impl Registry {
    /// For an owner of the namespace. `None` removes the member.
    pub async fn set_member(
        &self,
        by: &Caller,
        (namespace, account): (&str, &str),
        role: Option<Role>,
    ) -> Result<()> {
        if role == Some(Role::Admin) {
            return Err(Error::invalid("a member is a reader, a publisher or an owner"));
        }
        self.database.set_member(by, namespace, &account_name(account)?, role).await
    }
}

async fn list(State(registry): Shared, caller: Option<Caller>) -> Result<Json<NamespaceList>> {
    let visible = |(name, public): (String, bool)| {
        let role = caller.as_ref().and_then(|caller| caller.role_in(&name));
        (public || role.is_some()).then_some(Namespace { name, public, role })
    };
    let all = registry.database.namespaces().await?;
    Ok(Json(NamespaceList { namespaces: all.into_iter().filter_map(visible).collect() }))
}

async fn create(
    State(registry): Shared,
    caller: Caller,
    Payload(new): Payload<NewNamespace>,
) -> Result<(StatusCode, Json<Namespace>)> {
    let name = namespace_name(&new.name).map_err(Error::invalid)?;
    let owner = account_name(new.owner.as_ref().unwrap_or(&caller.account))?;
    registry.database.create_namespace(&caller, &name, &owner, new.public).await?;
    let role = caller.role_in(&name);
    Ok((StatusCode::CREATED, Json(Namespace { name, public: new.public, role })))
}

async fn change(
    State(registry): Shared,
    caller: Caller,
    NamespacePath(name): NamespacePath,
    Payload(Visibility { public }): Payload<Visibility>,
) -> Result<StatusCode> {
    registry.database.set_public(&caller, &name, public).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn members(
    State(registry): Shared,
    NamespacePath(name): NamespacePath,
) -> Result<Json<MemberList>> {
    Ok(Json(MemberList { members: registry.database.members(&name).await? }))
}

async fn set_member(
    State(registry): Shared,
    caller: Caller,
    NamespacePath(name): NamespacePath,
    Segment((_, account)): Segment<(String, String)>,
    Payload(Membership { role }): Payload<Membership>,
) -> Result<StatusCode> {
    registry.set_member(&caller, (&name, &account), Some(role)).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn remove_member(
    State(registry): Shared,
    caller: Caller,
    NamespacePath(name): NamespacePath,
    Segment((_, account)): Segment<(String, String)>,
) -> Result<StatusCode> {
    registry.set_member(&caller, (&name, &account), None).await?;
    Ok(StatusCode::NO_CONTENT)
}
