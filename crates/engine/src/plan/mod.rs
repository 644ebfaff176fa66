//! Compares a configuration with a state, and gives the changes as data.

mod conceal;
mod data;
mod imports;
mod managed;
mod moves;
mod options;
mod outputs;
mod triggers;

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use parking_lot::Mutex;
use wardian_addr::Mode;
use wardian_functions::Clock;
use wardian_plan::{Action, Change, Plan, PlanMode};
use wardian_state::{CheckStatus, Object, ObjectAddr, State};
use wardian_syntax::{Diagnostic, Diagnostics, Severity};
use wardian_value::Value;

pub use self::imports::{import_requests, undeclared_import_targets};
use self::moves::Moves;
pub use self::options::PlanOptions;
use self::options::unreplaced;
use crate::Context;
use crate::apply::refused_provisioners;
use crate::graph::NodeId;
use crate::program::{Inherited, Kind, Program, ResourceNode};
use crate::resource::{Pair, Site, group_objects, pair_up};
use crate::schedule::Batch;
use crate::selection::Selection;
use crate::validate::compile_and_validate;
use crate::walk::{Attempt, Phase, Walk};

/// The present moment, in RFC 3339.
pub fn now() -> wardian_value::Str {
    format!("{:.0}", jiff::Timestamp::now()).into()
}

/// Validates, refreshes and plans. After an error the plan is marked as errored.
pub fn plan(context: &Context<'_>, state: State, options: PlanOptions) -> (Plan, Diagnostics) {
    let mut plan = Plan {
        mode: options.mode,
        prior_state: state,
        targets: options.targets.clone(),
        excludes: options.excludes.clone(),
        timestamp: now(),
        ..Plan::default()
    };
    for (name, variable) in &context.config.module.variables {
        match (options.variables.get(name).map(|input| &input.value), &variable.default) {
            (Some(_), _) if variable.ephemeral => plan.ephemeral_variables.push(name.clone()),
            _ if variable.ephemeral => {}
            (Some(value), _) | (None, Some(value)) => {
                _ = plan.variables.insert(name.clone(), value.clone())
            }
            (None, None) => {}
        }
    }
    let mut found = Diagnostics::default();
    found.extend(options.conflict());
    let moves = Moves::apply(context.config, &mut plan.prior_state, &mut found);
    if let Some(program) = compile_and_validate(context, &plan.prior_state, &mut found) {
        if !options.generate_config {
            found.extend(undeclared_import_targets(&program));
        }
        if !found.has_errors() {
            let planning = walk(context, &program, &options, &moves, &mut plan);
            found.extend(unless_given(&found, planning));
            if !found.has_errors() {
                found.extend(options.replace.iter().filter_map(|it| unreplaced(&plan, it)));
            }
            // Only a warning, since the apply may run under another ceiling.
            found.extend(refused_provisioners(context, &program, &plan, Severity::Warning));
        }
    }
    plan.errored = found.has_errors();
    (plan, found)
}

/// Drops the warnings about instances that validation has `given` for their whole block.
fn unless_given(given: &Diagnostics, found: Diagnostics) -> Diagnostics {
    let given: BTreeSet<_> = given.iter().map(|it| (it.span, &it.summary, &it.detail)).collect();
    let is_given = |it: &Diagnostic| given.contains(&(it.span, &it.summary, &it.detail));
    found.into_iter().filter(|it| it.is_error() || !is_given(it)).collect()
}

fn walk(
    context: &Context<'_>,
    program: &Program<'_>,
    options: &PlanOptions,
    moves: &Moves,
    plan: &mut Plan,
) -> Diagnostics {
    let state = &plan.prior_state;
    let selection = match options.mode {
        PlanMode::Destroy => {
            Selection::for_destruction(program, state, &options.targets, &options.excludes)
        }
        _ => Selection::for_changes(program, &options.targets, &options.excludes),
    };
    let phase = if options.mode == PlanMode::Normal { Phase::Change } else { Phase::Observe };
    let clock = Clock::Planning(plan.timestamp.clone());
    let mut walk =
        Walk::new(context, program, &program.graph, phase, clock, options.variables.clone());
    walk.included = selection.included.clone();
    let planner = Planner {
        walk: &walk,
        options,
        selection: &selection,
        moves,
        inherited: Inherited::of(program, |node| selection.reaches(node)),
        objects: group_objects(program, state),
        imports: Mutex::default(),
        changes: program.nodes.iter().map(|_| OnceLock::new()).collect(),
        pending: data::Pending::new(program),
        reading: data::Reading::of(program, options, state),
        triggers: Mutex::default(),
        drift: Mutex::default(),
        updates: Mutex::default(),
    };
    walk.run(|node| planner.start(node));
    planner.check_moves();
    planner.check_imports();
    if selection.is_partial() {
        let detail = "With -target or -exclude, the plan may leave out changes that the configuration asks for.";
        walk.report(Diagnostic::warning("Resource targeting is in effect", detail));
    }
    plan.outputs = planner.output_changes(&state.outputs);
    plan.checks = walk.take_checks();
    for check in plan.checks.iter_mut().filter(|_| options.mode == PlanMode::Destroy) {
        (check.status, check.instances) = (CheckStatus::Unknown, Vec::new());
    }

    let Planner { changes, drift, updates, .. } = planner;
    let changes: Vec<_> = changes.into_iter().filter_map(OnceLock::into_inner).collect();
    plan.changes.reserve_exact(changes.iter().map(Vec::len).sum());
    plan.changes.extend(changes.into_iter().flatten());
    plan.drift = drift.into_inner();
    for list in [&mut plan.changes, &mut plan.drift] {
        if !list.is_sorted_by_key(|change| &change.addr) {
            list.sort_by(|a, b| a.addr.cmp(&b.addr));
        }
    }
    let updates = updates.into_inner();
    let shown = plan.changes.iter_mut().chain(&mut plan.drift);
    conceal::conceal_readers(&plan.prior_state, &updates, shown);
    let objects = &mut plan.prior_state.objects;
    objects.retain(|addr, _| {
        addr.instance.resource.mode() == Mode::Managed
            || selection.is_partial()
            || program.declaring(&addr.instance).is_some()
    });
    for (addr, object) in updates {
        match object {
            Some(object) => objects.insert(addr, object),
            None => objects.remove(&addr),
        };
    }
    walk.take_diagnostics()
}

struct Planner<'p> {
    walk: &'p Walk<'p>,
    options: &'p PlanOptions,
    selection: &'p Selection<'p>,
    moves: &'p Moves,
    inherited: Inherited,
    /// These three are indexed by node, and in address order within one.
    objects: Vec<Vec<(&'p ObjectAddr, &'p Arc<Object>)>>,
    changes: Vec<OnceLock<Vec<Change>>>,
    pending: data::Pending,
    reading: data::Reading,
    imports: Mutex<imports::Requests>,
    /// Whether a whole block fires as a trigger in a frame, which each of its users would ask.
    triggers: Mutex<HashMap<(NodeId, usize), bool>>,
    drift: Mutex<Vec<Change>>,
    /// What refreshing, upgrading and importing make of the state.
    updates: Mutex<Vec<(ObjectAddr, Option<Arc<Object>>)>>,
}

/// What planning an instance gives: the value that references see, and any change.
type Planned = Attempt<(Value, Option<Change>)>;

impl<'p> Planner<'p> {
    fn start<'r>(&'r self, node: NodeId) -> Option<Batch<'r>> {
        let walk = self.walk;
        let resource = match &walk.program.nodes[node].kind {
            Kind::Resource(resource) => &**resource,
            Kind::Import(import) => {
                self.request_imports(node, import);
                return None;
            }
            _ => return None,
        };
        let repetition = resource.block().map(|block| &block.repetition);
        let (expanded, instances) = match repetition {
            Some(repetition) => {
                let (mut expanded, mut instances) = walk.expand(node, repetition, None).ok()?;
                if self.options.mode == PlanMode::RefreshOnly && resource.mode() == Mode::Managed {
                    let stored = self.objects[node].iter().map(|(addr, _)| *addr);
                    walk.follow_state(node, repetition, stored, &mut expanded, &mut instances);
                }
                (Some(expanded), instances)
            }
            None if walk.is_blocked(node, |_| false) => return None,
            None => (None, Vec::new()),
        };
        let mut pairs =
            pair_up(walk, node, resource, instances, self.objects[node].iter().copied());
        // Where the instances could not be worked out, nothing is known to be left over.
        pairs.retain(|pair| {
            let (Pair::Leftover(site, _), Some(expanded)) = (pair, &expanded) else { return true };
            self.frame_of(site).is_none_or(|frame| expanded.0[frame].is_ok())
        });
        let finish = move |mut results: Vec<(bool, Planned)>| {
            let changes =
                results.iter_mut().filter_map(|(_, planned)| planned.as_mut().ok()?.1.take());
            let mut changes: Vec<_> = changes.collect();
            if let (Some(repetition), Some(expanded)) = (repetition, expanded) {
                let values = results.into_iter().filter(|(is_declared, _)| *is_declared);
                walk.publish_block(
                    node,
                    repetition,
                    expanded,
                    values.map(|(_, planned)| Ok(planned?.0)),
                );
            } else {
                changes.extend(self.generate(node, resource));
            }
            self.changes[node].get_or_init(|| changes);
        };
        Batch::of(pairs, move |pair| self.plan_pair(resource, pair), finish)
    }

    fn plan_pair(
        &self,
        resource: &ResourceNode<'_>,
        pair: Pair<'_, &Arc<Object>>,
    ) -> (bool, Planned) {
        let (site, object, is_declared) = match pair {
            Pair::Declared(site, object) => (site, object, true),
            Pair::Leftover(site, object) => (site, Some(object), false),
        };
        let is_admitted = self.selection.admits(site.node, &site.addr.instance);
        let planned = match (resource.mode(), object) {
            (Mode::Ephemeral, _) => site.open_ephemeral().map(|value| (value, None)),
            _ if !is_admitted && !is_declared => Ok((site.null(), None)),
            _ if !is_admitted => site.stored_value(object).map(|value| (value, None)),
            (Mode::Data, _) if is_declared => self.plan_data(&site, object),
            (Mode::Data, _) => {
                self.update(&site, None);
                Ok((site.null(), None))
            }
            (Mode::Managed, _) if is_declared && self.options.mode == PlanMode::Normal => {
                self.plan_managed(&site, object)
            }
            (Mode::Managed, Some(object)) => self.plan_stored(&site, object, is_declared),
            (Mode::Managed, None) => {
                self.pending.mark(&site);
                Ok((site.unknown(), None))
            }
        };
        // A destroy plan's deletions come after every read, so they hold none back.
        // Nor does another read, which changes nothing.
        if let (Ok((_, Some(change))), PlanMode::Normal) = (&planned, self.options.mode)
            && !matches!(change.action, Action::NoOp | Action::Read)
        {
            self.pending.mark(&site);
        }
        (is_declared, planned)
    }

    fn frame_of(&self, site: &Site<'_>) -> Option<usize> {
        self.walk.frame_of(self.walk.program.nodes[site.node].module, &site.addr.instance.module)
    }

    fn update(&self, site: &Site<'_>, object: Option<Object>) {
        self.updates.lock().push((site.addr.clone(), object.map(Arc::new)));
    }

    fn change(&self, site: &Site<'_>, action: Action, before: Value, after: Value) -> Change {
        Change {
            addr: site.addr.clone(),
            previous: self.moves.previous(&site.addr.instance).cloned().map(Box::new),
            provider: site.provider_addr().clone(),
            action,
            reason: None,
            before,
            after,
            replace_paths: Vec::new(),
            private: Vec::new(),
            import: None,
        }
    }
}
