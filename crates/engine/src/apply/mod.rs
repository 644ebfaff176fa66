//! Carries out a plan, recording each step before the next one depends on it.

mod intended;
mod order;
mod provision;
mod remove;
mod write;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use wardian_addr::Mode;
use wardian_functions::Clock;
use wardian_lang::InputValue;
use wardian_plan::{Action, Change, Plan, PlanMode};
use wardian_state::{CheckResult, Entry, Object, ObjectAddr, Recorder};
use wardian_syntax::{Diagnostic, Diagnostics, Severity};
use wardian_value::{Str, Value};

pub use self::intended::intended;
use self::order::{Order, Timing};
pub use self::provision::{local_exec_schema, refused_provisioners};
use crate::graph::NodeId;
use crate::program::{Inherited, Program, ROOT, ResourceNode};
use crate::resource::{Pair, Site, pair_up};
use crate::schedule::Batch;
use crate::selection::Selection;
use crate::walk::{Attempt, Failed, Phase, Walk};
use crate::{Context, Inputs};

pub struct Outcome {
    /// All of the root outputs that the state should now have.
    pub outputs: BTreeMap<Str, Value>,
    pub checks: Vec<CheckResult>,
    pub diagnostics: Diagnostics,
}

/// A planned change at work.
pub struct Operation<'p> {
    change: &'p Change,
    /// What the state had when the apply began.
    object: Option<&'p Arc<Object>>,
    /// Set once the first half of a replacement has succeeded: where the old object is now, if anywhere.
    halfway: OnceLock<Option<Str>>,
}

/// `recorder` starts from the plan's prior state. `ephemeral` has the variables that no plan holds.
pub fn apply(
    context: &Context<'_>,
    plan: &Plan,
    ephemeral: &Inputs,
    recorder: &dyn Recorder,
) -> Outcome {
    let (outputs, checks) = (plan.prior_state.outputs.clone(), plan.checks.clone());
    let mut outcome = Outcome { outputs, checks, diagnostics: Diagnostics::default() };
    if let Err(error) = run(context, plan, ephemeral, recorder, &mut outcome) {
        outcome.diagnostics.extend(error);
    }
    outcome
}

fn run(
    context: &Context<'_>,
    plan: &Plan,
    ephemeral: &Inputs,
    recorder: &dyn Recorder,
    outcome: &mut Outcome,
) -> Result<(), Diagnostics> {
    let program = compile_if_applicable(context, plan, ephemeral)?;
    let operations = operations(&program, plan)?;
    let selection = Selection::for_changes(&program, &plan.targets, &plan.excludes);
    let inherited = Inherited::of(&program, |node| selection.reaches(node));
    let order = order::order(&program, &operations, &inherited).map_err(|cycle| {
        let names: Vec<_> = cycle
            .iter()
            .filter(|&&it| it < program.nodes.len())
            .map(|&it| program.name(it))
            .collect();
        refuse(format!(
            "Its changes wait for each other: {}. Apply them apart, with -target.",
            names.join(", ")
        ))
    })?;

    let given = plan
        .variables
        .iter()
        .map(|(name, value)| (name.clone(), InputValue { value: value.clone(), span: None }));
    let inputs = ephemeral.clone().into_iter().chain(given).collect();
    let phase = if plan.mode == PlanMode::Normal { Phase::Change } else { Phase::Observe };
    let mut walk = Walk::new(
        context,
        &program,
        &order.graph,
        phase,
        Clock::Applying(plan.timestamp.clone()),
        inputs,
    );
    walk.included = match plan.mode {
        PlanMode::Normal => selection.included,
        // All that deleting needs from the configuration is its providers.
        PlanMode::Destroy | PlanMode::RefreshOnly => {
            let mut needed = vec![false; program.nodes.len()];
            let deleting =
                order.removals.iter().flatten().filter_map(|&(node, _)| program.resource(node));
            deleting.for_each(|resource| needed[resource.provider] = true);
            program.graph.with_dependencies(needed)
        }
    };
    let applier =
        Applier { walk: &walk, plan, recorder, inherited, operations: &operations, order: &order };
    walk.run(|node| applier.start(node));
    outcome.diagnostics = walk.take_diagnostics();
    if plan.mode == PlanMode::Destroy && !outcome.diagnostics.has_errors() {
        _ = applier.forget_data_sources();
        outcome.diagnostics.extend(walk.take_diagnostics());
    }
    if plan.mode == PlanMode::Normal {
        outcome.checks = walk.take_checks();
    }
    applier.update_outputs(&mut outcome.outputs);
    Ok(())
}

fn refuse(detail: String) -> Diagnostics {
    Diagnostic::error("Cannot apply this plan", detail).into()
}

fn compile_if_applicable<'a>(
    context: &Context<'a>,
    plan: &Plan,
    ephemeral: &Inputs,
) -> Result<Program<'a>, Diagnostics> {
    if plan.errored {
        return Err(refuse(
            "Planning failed, so the plan is incomplete. Fix the errors and plan again.".into(),
        ));
    }
    if let Some(name) = plan.ephemeral_variables.iter().find(|name| !ephemeral.contains_key(*name))
    {
        return Err(refuse(format!(
            "The ephemeral variable {name:?} was set for the plan, so it must be set again."
        )));
    }
    let mut found = Diagnostics::default();
    let program = Program::compile(context, &plan.prior_state, &mut found)
        .filter(|_| !found.has_errors())
        .ok_or(found)?;
    let refused = refused_provisioners(context, &program, plan, Severity::Error);
    if refused.has_errors() { Err(refused) } else { Ok(program) }
}

/// Indexed by node.
fn operations<'p>(
    program: &Program<'_>,
    plan: &'p Plan,
) -> Result<Vec<Vec<Operation<'p>>>, Diagnostics> {
    let mut operations: Vec<_> = program.nodes.iter().map(|_| Vec::new()).collect();
    for change in &plan.changes {
        let node = program.owner(&change.addr.instance, &change.provider);
        let node = node
            .ok_or_else(|| refuse(format!("Its configuration has no {}.", change.addr.instance)))?;
        operations[node].push(Operation {
            change,
            object: plan.prior_state.objects.get(&change.addr),
            halfway: OnceLock::new(),
        });
    }
    Ok(operations)
}

struct Applier<'a> {
    walk: &'a Walk<'a>,
    plan: &'a Plan,
    recorder: &'a dyn Recorder,
    inherited: Inherited,
    /// Indexed by node, and in address order within one.
    operations: &'a [Vec<Operation<'a>>],
    order: &'a Order,
}

impl Applier<'_> {
    fn start<'r>(&'r self, node: NodeId) -> Option<Batch<'r>> {
        let program = self.walk.program;
        match node.checked_sub(program.nodes.len()) {
            None => self.start_block(node, program.resource(node)?),
            Some(extra) => {
                let (owner, timing) = self.order.removals[extra]?;
                self.start_removals(node, owner, program.resource(owner)?, timing)
            }
        }
    }

    fn start_block<'r>(
        &'r self,
        node: NodeId,
        resource: &'r ResourceNode<'r>,
    ) -> Option<Batch<'r>> {
        let (walk, repetition) = (self.walk, &resource.block()?.repetition);
        // One instance's failed deletion must not leave the others deleted and not replaced.
        let (expanded, instances) = walk.expand(node, repetition, self.order.early[node]).ok()?;
        let planned =
            self.operations[node].iter().map(|operation| (&operation.change.addr, operation));
        let declared = |pair: Pair<'r, &'r Operation<'r>>| match pair {
            Pair::Declared(site, operation) => Some((site, operation)),
            Pair::Leftover(site, Operation { change, .. }) => {
                let frame =
                    walk.frame_of(walk.program.nodes[node].module, &change.addr.instance.module);
                if !change.after.is_null() && frame.is_none_or(|frame| expanded.0[frame].is_ok()) {
                    site.report(instances_changed("is in the plan, but is no longer declared"));
                }
                None
            }
        };
        let tasks = pair_up(walk, node, resource, instances, planned)
            .into_iter()
            .filter_map(declared)
            .collect();
        let finish = move |values: Vec<_>| {
            walk.publish_block(node, repetition, expanded, values.into_iter())
        };
        Batch::of(tasks, |(site, operation)| self.apply_instance(&site, operation), finish)
    }

    fn apply_instance(&self, site: &Site<'_>, operation: Option<&Operation<'_>>) -> Attempt<Value> {
        let is_partial = !self.plan.targets.is_empty() || !self.plan.excludes.is_empty();
        let stored = || site.stored_value(self.plan.prior_state.objects.get(&site.addr));
        let value = match (site.resource.mode(), operation) {
            (Mode::Ephemeral, _) => return site.open_ephemeral(),
            (_, Some(operation)) if self.plan.mode == PlanMode::Destroy => {
                return Ok(operation.change.before.clone());
            }
            (Mode::Managed, None) if self.plan.mode == PlanMode::Normal && !is_partial => {
                return Err(site.report(instances_changed("is declared, but is not in the plan")));
            }
            (Mode::Managed, None) => return stored(),
            (Mode::Data, None) => site.check_preconditions().and_then(|()| stored())?,
            (_, Some(Operation { change, .. })) if change.action == Action::NoOp => {
                site.check_preconditions()?;
                change.after.clone()
            }
            (Mode::Data, Some(_)) => self.read(site)?,
            (Mode::Managed, Some(operation)) => return self.write(site, operation),
        };
        site.check_postconditions(&value).map(|()| value)
    }

    fn start_removals<'r>(
        &'r self,
        node: NodeId,
        owner: NodeId,
        resource: &'r ResourceNode<'r>,
        timing: Timing,
    ) -> Option<Batch<'r>> {
        let walk = self.walk;
        if walk.is_blocked(node, |other| other == owner) {
            walk.fail(node);
            return None;
        }
        let remove = move |operation: &Operation<'_>| {
            let mut addr = operation.change.addr.clone();
            match (operation.change.action, timing) {
                (Action::CreateThenDelete, _) => {
                    addr.deposed.clone_from(operation.halfway.get().ok_or(Failed)?)
                }
                (_, Timing::Late) if walk.has_failed(owner) => return Err(Failed),
                _ => {}
            }
            self.remove(&Site::stored(walk, owner, resource, addr), operation)?;
            operation.halfway.get_or_init(|| None);
            Ok(())
        };
        let own =
            self.operations[owner].iter().filter(|operation| operation.removal() == Some(timing));
        Batch::of(own.collect(), remove, move |results| {
            if results.iter().any(Result::is_err) {
                walk.fail(node);
            }
        })
    }

    fn record(&self, entries: Vec<Entry>) -> Attempt<()> {
        self.recorder.record(entries).map_err(|error| {
            self.walk.halt();
            let detail = format!(
                "No more operations were started, since their results could not be kept: {error}"
            );
            self.walk.report(Diagnostic::error("Cannot record the apply's progress", detail))
        })
    }

    fn forget_data_sources(&self) -> Attempt<()> {
        let Plan { targets, excludes, prior_state, .. } = self.plan;
        let goes = |addr: &&ObjectAddr| {
            let is_targeted =
                targets.is_empty() || targets.iter().any(|it| it.contains(&addr.instance));
            addr.instance.resource.mode() == Mode::Data && is_targeted && excludes.is_empty()
        };
        let entries: Vec<_> =
            prior_state.objects.keys().filter(goes).cloned().map(Entry::Remove).collect();
        if entries.is_empty() { Ok(()) } else { self.record(entries) }
    }

    /// An output that could not be worked out keeps its value.
    fn update_outputs(&self, outputs: &mut BTreeMap<Str, Value>) {
        let declared = &self.walk.program.modules[ROOT].outputs;
        for (name, change) in &self.plan.outputs {
            let value = match declared.get(name) {
                Some(&node) if self.plan.mode == PlanMode::Normal => self.walk.value(node, 0),
                _ => Some(&change.after),
            };
            match value.filter(|value| value.is_wholly_known()) {
                Some(value) if value.is_null() => outputs.remove(name),
                Some(value) => outputs.insert(name.clone(), value.clone()),
                None => None,
            };
        }
    }
}

fn instances_changed(how: &str) -> Diagnostic {
    let detail =
        format!("This instance {how}: its count or for_each has another value now. Plan again.");
    Diagnostic::error("Instances changed since the plan", detail)
}
