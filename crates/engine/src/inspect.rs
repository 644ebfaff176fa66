//! Walks that look at a configuration beside a state, and change no object.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use wardian_addr::{ConfigResource, Mode, ResourceInstance};
use wardian_functions::Clock;
use wardian_lang::{InputValue, Scope};
use wardian_plan::{Change, Plan};
use wardian_provider::ImportId;
use wardian_state::{Object, State};
use wardian_syntax::{Diagnostic, Diagnostics};
use wardian_value::Value;

use crate::graph::NodeId;
use crate::program::{Inherited, Program, ROOT};
use crate::resource::Site;
use crate::validate::compile_and_validate;
use crate::walk::{Attempt, Phase, Walk};
use crate::{Context, Inputs};

/// Gives each resource instance the value that `value_of` finds for it.
fn look(walk: &Walk<'_>, value_of: impl Fn(&Site<'_>) -> Attempt<Value> + Sync) {
    let visit = |node| {
        let resource = walk.program.resource(node)?;
        let repetition = &resource.block()?.repetition;
        let (expanded, instances) = walk.expand(node, repetition, None).ok()?;
        let values = instances
            .into_iter()
            .map(|instance| value_of(&Site::declared(walk, node, resource, instance)));
        walk.publish_block(node, repetition, expanded, values);
        None
    };
    walk.run(visit);
}

/// Evaluates the root module against a state. Variables with no value are unknown.
pub fn with_root_scope<T>(
    context: &Context<'_>,
    state: &State,
    mut inputs: Inputs,
    then: impl FnOnce(&dyn Scope) -> T,
) -> (Option<T>, Diagnostics) {
    for (name, variable) in
        context.config.module.variables.iter().filter(|(_, it)| it.default.is_none())
    {
        inputs.entry(name.clone()).or_insert_with(|| InputValue {
            value: Value::unknown(variable.constraint.ty()),
            span: None,
        });
    }
    with_scope(context, state, &[], Clock::Applying(crate::plan::now()), inputs, then)
}

/// Evaluates the root module as it will be after a plan, so far as that is known.
pub fn with_planned_scope<T>(
    context: &Context<'_>,
    plan: &Plan,
    inputs: Inputs,
    then: impl FnOnce(&dyn Scope) -> T,
) -> (Option<T>, Diagnostics) {
    with_scope(
        context,
        &plan.prior_state,
        &plan.changes,
        Clock::Planning(plan.timestamp.clone()),
        inputs,
        then,
    )
}

fn with_scope<T>(
    context: &Context<'_>,
    state: &State,
    changes: &[Change],
    clock: Clock,
    inputs: Inputs,
    then: impl FnOnce(&dyn Scope) -> T,
) -> (Option<T>, Diagnostics) {
    let mut found = Diagnostics::default();
    let Some(program) =
        Program::compile(context, &State::default(), &mut found).filter(|_| !found.has_errors())
    else {
        return (None, found);
    };
    let walk = Walk::new(context, &program, &program.graph, Phase::Observe, clock, inputs);
    look(&walk, |site| match changes.binary_search_by(|change| change.addr.cmp(&site.addr)) {
        Ok(at) => Ok(changes[at].after.clone()),
        Err(_) if site.resource.mode() == Mode::Ephemeral => {
            Ok(site.unknown().marked(wardian_value::Marks::EPHEMERAL))
        }
        Err(_) => site.stored_value(state.objects.get(&site.addr)),
    });
    found.extend(walk.take_diagnostics());
    (Some(then(&walk.place(program.modules[ROOT].close, 0))), found)
}

/// The state with one more object, found by its provider's id for it.
pub fn import(
    context: &Context<'_>,
    mut state: State,
    inputs: Inputs,
    addr: &ResourceInstance,
    id: &str,
) -> (Option<State>, Diagnostics) {
    let mut found = Diagnostics::default();
    let Some(program) = compile_and_validate(context, &State::default(), &mut found) else {
        return (None, found);
    };
    let refusal = match program.declaring(addr) {
        _ if addr.resource.mode() != Mode::Managed => {
            "Only managed resources can be imported.".into()
        }
        _ if state.objects.contains_key(&addr.clone().into()) => {
            format!(
                "The state already has an object at {addr}. Remove it first with `wardian state rm`."
            )
        }
        None => format!("The configuration does not declare {addr}. Add its resource block first."),
        Some(node) => {
            let clock = Clock::Planning(crate::plan::now());
            let mut walk =
                Walk::new(context, &program, &program.graph, Phase::Observe, clock, inputs);
            let wanted = (0..program.nodes.len()).map(|other| other == node);
            walk.included = program.graph.with_dependencies(wanted.collect());
            let object = import_object(&walk, &state, addr, id, &mut found);
            let imported =
                object.map(|object| state.objects.insert(addr.clone().into(), Arc::new(object)));
            return (imported.map(|_| state), found);
        }
    };
    found.push(Diagnostic::error("Cannot import", refusal));
    (None, found)
}

fn import_object(
    walk: &Walk<'_>,
    state: &State,
    addr: &ResourceInstance,
    id: &str,
    found: &mut Diagnostics,
) -> Option<Object> {
    let imported = std::sync::OnceLock::new();
    look(walk, |site| match site.resource.mode() {
        Mode::Ephemeral => site.open_ephemeral(),
        Mode::Data if !state.objects.contains_key(&site.addr) => match site.config()? {
            config if config.is_wholly_known() => site.read_data(&config),
            _ => Ok(site.unknown()),
        },
        _ if site.addr.instance == *addr => {
            let known = site.import(&ImportId::Id(id.to_owned()))?;
            let inherited = Inherited::of(walk.program, |_| true);
            imported.get_or_init(|| {
                site.to_object(
                    &known,
                    inherited.dependencies[site.node].clone(),
                    inherited.create_before_destroy[site.node],
                )
            });
            Ok(known.value)
        }
        _ => site.stored_value(state.objects.get(&site.addr)),
    });
    found.extend(walk.take_diagnostics());
    if imported.get().is_none() && !found.has_errors() {
        let detail = format!(
            "{addr} is not among the instances that count and for_each give for this state."
        );
        found.push(Diagnostic::error("Cannot import", detail));
    }
    imported.into_inner().filter(|_| !found.has_errors())
}

/// Each block, with the nearest blocks that it comes after.
pub fn dependencies(
    context: &Context<'_>,
) -> Result<BTreeMap<ConfigResource, Vec<ConfigResource>>, Diagnostics> {
    let mut found = Diagnostics::default();
    let program = Program::compile(context, &State::default(), &mut found)
        .filter(|_| !found.has_errors())
        .ok_or(found)?;
    let mut nearest: Vec<BTreeSet<NodeId>> = vec![BTreeSet::new(); program.nodes.len()];
    for &node in program.graph.order() {
        let through = |&other: &NodeId| {
            if program.resource(other).is_some() {
                BTreeSet::from([other])
            } else {
                nearest[other].clone()
            }
        };
        nearest[node] = program.graph.dependencies(node).iter().flat_map(through).collect();
    }
    let addresses = |node: NodeId| {
        nearest[node]
            .iter()
            .filter_map(|&other| Some(program.resource(other)?.addr.clone()))
            .collect()
    };
    Ok(program
        .resources()
        .map(|(node, resource)| (resource.addr.clone(), addresses(node)))
        .collect())
}
