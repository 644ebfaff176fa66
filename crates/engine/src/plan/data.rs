//! Data sources: read now if the answer cannot change before apply, and otherwise then.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use foldhash::HashSet;
use parking_lot::Mutex;
use wardian_addr::{Mode, ModuleInstance};
use wardian_plan::{Action, Change, PlanMode, Reason};
use wardian_state::{Object, State};

use super::{PlanOptions, Planned, Planner};
use crate::graph::NodeId;
use crate::program::{Kind, Program};
use crate::resource::{Known, Site};

/// Which managed resources have changes that wait for apply.
pub struct Pending(Vec<NodePending>);

#[derive(Default)]
struct NodePending {
    anywhere: AtomicBool,
    modules: Mutex<HashSet<ModuleInstance>>,
    upstream: OnceLock<bool>,
    /// Whether a module in its `depends_on` loses a block.
    orphans: OnceLock<bool>,
}

impl Pending {
    pub fn new(program: &Program<'_>) -> Self {
        Self(program.nodes.iter().map(|_| NodePending::default()).collect())
    }

    pub fn mark(&self, site: &Site<'_>) {
        let own = &self.0[site.node];
        own.anywhere.store(true, Ordering::Relaxed);
        // Only a data source beside it asks about one instance of the module.
        if site.walk.program.modules[site.walk.program.nodes[site.node].module].has_data_sources() {
            own.modules.lock().insert(site.addr.instance.module.clone());
        }
    }

    /// Whether `node` holds the data source back. One that is not a resource stands for all
    /// that it waits for.
    fn holds_back(&self, site: &Site<'_>, node: NodeId) -> bool {
        let program = site.walk.program;
        match program.resource(node) {
            Some(_) if program.nodes[node].module == program.nodes[site.node].module => {
                self.0[node].modules.lock().contains(&site.addr.instance.module)
            }
            Some(_) => self.0[node].anywhere.load(Ordering::Relaxed),
            None => self.is_upstream_of(program, node),
        }
    }

    fn is_upstream_of(&self, program: &Program<'_>, node: NodeId) -> bool {
        *self.0[node].upstream.get_or_init(|| {
            let mut seen = HashSet::default();
            let mut unvisited = program.graph.dependencies(node).to_vec();
            while let Some(other) = unvisited.pop() {
                let own = &self.0[other];
                if own.anywhere.load(Ordering::Relaxed) || own.upstream.get() == Some(&true) {
                    return true;
                }
                if own.upstream.get().is_none() && seen.insert(other) {
                    unvisited.extend(program.graph.dependencies(other));
                }
            }
            false
        })
    }
}

/// Which data sources a plan reads. What they read from may be gone by the time of a destroy.
pub enum Reading {
    All,
    /// For a destroy without a refresh. A provider must not be left to guess where its objects
    /// are, so these nodes, which feed one, are still read if the state lacks them.
    Missing(Vec<bool>),
    /// For a destroy of an empty state.
    Nothing,
}

impl Reading {
    pub fn of(program: &Program<'_>, options: &PlanOptions, state: &State) -> Self {
        if options.mode != PlanMode::Destroy {
            Self::All
        } else if state.objects.is_empty() {
            Self::Nothing
        } else if options.skip_refresh {
            let providers = program.nodes.iter().map(|it| matches!(it.kind, Kind::Provider(_)));
            Self::Missing(program.graph.with_dependencies(providers.collect()))
        } else {
            Self::All
        }
    }

    fn skips(&self, node: NodeId, is_stored: bool) -> bool {
        match self {
            Self::All => false,
            Self::Missing(needed) => is_stored || !needed[node],
            Self::Nothing => true,
        }
    }
}

impl Planner<'_> {
    pub(super) fn plan_data(&self, site: &Site<'_>, object: Option<&Arc<Object>>) -> Planned {
        let config = site.config()?;
        let is_in_check = site.block().is_some_and(|block| block.check.is_some());
        // Stock clients store nulls for a check's failed read, which its assertions cannot take.
        let unread = || Ok((site.stored_value(object.filter(|_| !is_in_check))?, None));
        if self.reading.skips(site.node, object.is_some()) {
            return unread();
        }
        let read_later = |reason, after| Change {
            reason: Some(reason),
            ..self.change(site, Action::Read, site.null(), after)
        };
        let reason = match config.is_wholly_known() {
            false => Some(Reason::ReadBecauseConfigUnknown),
            true => self.waits_for_changes(site).then_some(Reason::ReadBecauseDependencyPending),
        };
        match (reason, self.options.mode) {
            (Some(reason), PlanMode::Normal) => {
                site.validate(&config)?;
                let after = site.marked(site.schema().with_unknown_computed(&config));
                site.check_postconditions(&after)?;
                self.update(site, None);
                Ok((after.clone(), Some(read_later(reason, after))))
            }
            (Some(_), _) => unread(),
            (None, PlanMode::Destroy) if is_in_check => unread(),
            (None, mode) => {
                let value = match site.read_data(&config) {
                    Ok(value) => value,
                    Err(_) if is_in_check => {
                        site.place(None).fail_enclosing_check();
                        let retry = read_later(
                            Reason::ReadBecauseCheckNested,
                            site.schema().with_unknown_computed(&config),
                        );
                        return Ok((site.unknown(), (mode == PlanMode::Normal).then_some(retry)));
                    }
                    Err(failed) => return Err(failed),
                };
                self.update(
                    site,
                    Some(site.to_object(&Known::bare(value.clone()), Arc::default(), false)),
                );
                site.check_postconditions(&value)?;
                let again = is_in_check && mode == PlanMode::Normal;
                Ok((
                    value.clone(),
                    again.then(|| read_later(Reason::ReadBecauseCheckNested, value)),
                ))
            }
        }
    }

    fn waits_for_changes(&self, site: &Site<'_>) -> bool {
        let (program, node) = (self.walk.program, site.node);
        let lifecycle = site.block().map(|block| &block.lifecycle);
        let has_conditions =
            lifecycle.is_some_and(|it| it.preconditions.len() + it.postconditions.len() > 0);
        if has_conditions && self.pending.is_upstream_of(program, node) {
            return true;
        }
        let is_managed = |other: &&NodeId| {
            program.resource(**other).is_some_and(|it| it.mode() == Mode::Managed)
        };
        let referenced = program.graph.dependencies(node).iter().filter(is_managed);
        let mut awaited = referenced.copied().chain(program.explicit_dependencies(node));
        // Such a block is not planned first, but all that it has is to go.
        let goes = |it: NodeId| !self.objects[it].is_empty() && self.selection.reaches(it);
        awaited.any(|other| self.pending.holds_back(site, other))
            || *self.pending.0[node].orphans.get_or_init(|| program.orphans_before(node).any(goes))
    }
}
