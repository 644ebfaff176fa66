//! What an apply will ask of its providers, told before it starts.

use std::collections::BTreeMap;
use std::sync::Arc;

use wardian_addr::ProviderAddr;
use wardian_plan::{Action, Change, Plan};
use wardian_provider::ProviderSchema;
use wardian_state::{Operation, Unresolved};

/// The calls that a plan will make. A replacement counts as its create: the next refresh finds out
/// whether the old object is still there.
pub fn intended(
    plan: &Plan,
    schemas: &BTreeMap<ProviderAddr, Arc<ProviderSchema>>,
) -> Vec<Unresolved> {
    let call = |Change { addr, provider, action, .. }: &Change| {
        let operation = match action {
            Action::NoOp | Action::Read | Action::Forget => return None,
            Action::Update => Operation::Update,
            Action::Delete => Operation::Delete,
            Action::Create | Action::DeleteThenCreate | Action::CreateThenDelete => {
                Operation::Create
            }
        };
        let type_name = addr.instance.resource.type_name();
        let schema = schemas.get(&provider.provider).and_then(|it| it.resources.get(type_name));
        Some(Unresolved {
            addr: addr.clone(),
            operation,
            repeatable: schema.is_some_and(|it| it.repeatable_create),
            deletes_first: *action == Action::DeleteThenCreate,
        })
    };
    plan.changes.iter().filter_map(call).collect()
}
