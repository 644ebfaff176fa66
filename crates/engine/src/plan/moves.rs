//! `moved` blocks, and the moves that adding or removing `count` implies.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashMapExt, HashSet};
use wardian_addr::{
    ConfigResource, InstanceKey, Mode, ModuleInstance, ModulePath, ModuleStep, Resource,
    ResourceInstance, Target,
};
use wardian_lang::{Config, Moved, Repetition};
use wardian_plan::Action;
use wardian_state::{ObjectAddr, State};
use wardian_syntax::{Diagnostic, Diagnostics};
use wardian_value::Str;

use super::Planner;
use crate::graph::GraphBuilder;

/// An address in which a missing key stands for any.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Pattern {
    steps: Vec<(Str, Option<InstanceKey>)>,
    resource: Option<(Resource, Option<InstanceKey>)>,
}

fn agree(a: Option<&InstanceKey>, b: Option<&InstanceKey>) -> bool {
    a.zip(b).is_none_or(|(a, b)| a == b)
}

impl Pattern {
    fn new(declared_in: &ModulePath, target: &Target, is_whole: bool) -> Self {
        let outer = declared_in.calls().iter().map(|call| (call.clone(), None));
        let inner =
            target.module().steps().iter().map(|step| (step.call.clone(), Some(step.key.clone())));
        let mut pattern = Self { steps: outer.chain(inner).collect(), resource: None };
        match (target, pattern.steps.last_mut()) {
            (Target::Resource(it), _) => {
                pattern.resource = Some((it.resource.clone(), (!is_whole).then(|| it.key.clone())))
            }
            (Target::Module(_), Some((_, key))) if is_whole => *key = None,
            (Target::Module(_), _) => {}
        }
        pattern
    }

    fn path(&self) -> ModulePath {
        self.steps.iter().map(|(call, _)| call.clone()).collect()
    }

    fn matches_module(&self, module: &ModuleInstance) -> bool {
        let (own, steps) = (&self.steps, module.steps());
        (own.len() == steps.len() || own.len() < steps.len() && self.resource.is_none())
            && own.iter().zip(steps).all(|((call, key), step)| {
                *call == step.call && agree(key.as_ref(), Some(&step.key))
            })
    }

    fn matches(&self, addr: &ResourceInstance) -> bool {
        let is_named = |(resource, key): &(_, Option<_>)| {
            *resource == addr.resource && agree(key.as_ref(), Some(&addr.key))
        };
        self.resource.as_ref().is_none_or(is_named) && self.matches_module(&addr.module)
    }

    /// Whether `other` can name this pattern's object, or something inside it.
    fn covers(&self, other: &Self) -> bool {
        let rest_fits = match (&self.resource, &other.resource) {
            (None, _) => self.steps.len() <= other.steps.len(),
            (Some(a), Some(b)) => {
                self.steps.len() == other.steps.len()
                    && a.0 == b.0
                    && agree(a.1.as_ref(), b.1.as_ref())
            }
            (Some(_), None) => false,
        };
        rest_fits
            && self
                .steps
                .iter()
                .zip(&other.steps)
                .all(|(a, b)| a.0 == b.0 && agree(a.1.as_ref(), b.1.as_ref()))
    }

    /// Greater for a pattern that names less.
    fn precision(&self) -> (usize, usize) {
        let keys =
            self.steps.iter().map(|(_, key)| key).chain(self.resource.iter().map(|(_, key)| key));
        (keys.clone().count(), keys.flatten().count())
    }

    /// The lowest address that can match, if the matches are all next to each other.
    fn first(&self) -> Option<ResourceInstance> {
        let step = |(call, key): &(Str, Option<InstanceKey>)| {
            Some(ModuleStep { call: call.clone(), key: key.clone()? })
        };
        let (resource, key) = self.resource.clone()?;
        Some(ResourceInstance {
            module: self.steps.iter().map(step).collect::<Option<_>>()?,
            resource,
            key: key.unwrap_or_default(),
        })
    }
}

struct Statement {
    from: Pattern,
    to: Pattern,
    /// How deep the declaring module is.
    depth: usize,
    block: Moved,
}

impl Statement {
    fn new(declared_in: &ModulePath, block: &Moved) -> Self {
        let has_no_key = |target: &Target| match target {
            Target::Resource(instance) => instance.key == InstanceKey::None,
            Target::Module(module) => {
                module.steps().last().is_none_or(|step| step.key == InstanceKey::None)
            }
        };
        let is_whole = has_no_key(&block.from) && has_no_key(&block.to);
        let [from, to] =
            [&block.from, &block.to].map(|target| Pattern::new(declared_in, target, is_whole));
        Self { from, to, depth: declared_in.calls().len(), block: block.clone() }
    }

    /// Where an address that matches `from` goes.
    fn destination(&self, addr: &ResourceInstance) -> ResourceInstance {
        let (matched, inner) = addr.module.steps().split_at(self.from.steps.len());
        let step = |(i, (call, key)): (usize, &(Str, Option<InstanceKey>))| {
            let kept = || matched[if i < self.depth { i } else { matched.len() - 1 }].key.clone();
            ModuleStep { call: call.clone(), key: key.clone().unwrap_or_else(kept) }
        };
        let (resource, key) =
            self.to.resource.clone().unwrap_or_else(|| (addr.resource.clone(), None));
        let module =
            self.to.steps.iter().enumerate().map(step).chain(inner.iter().cloned()).collect();
        ResourceInstance { module, resource, key: key.unwrap_or_else(|| addr.key.clone()) }
    }

    /// Whether the module, block or instance that `destination` is in already has objects.
    fn is_occupied(&self, state: &State, destination: &ResourceInstance) -> bool {
        let mut lowest = destination.clone();
        match &self.to.resource {
            Some((_, Some(_))) => {}
            Some((_, None)) => lowest.key = InstanceKey::None,
            None => {
                (lowest.resource, lowest.key) =
                    (Resource::new(Mode::Data, "", ""), InstanceKey::None)
            }
        }
        let next = state.objects.range(ObjectAddr::from(lowest)..).next();
        next.is_some_and(|(addr, _)| {
            addr.instance.module == destination.module && self.to.matches(&addr.instance)
        })
    }

    fn error(&self, summary: &str, detail: String) -> Diagnostic {
        Diagnostic::error(summary, detail).at(self.block.span)
    }
}

#[derive(Default)]
pub struct Moves {
    statements: Vec<Statement>,
    /// From each moved instance's new address to its first.
    previous: BTreeMap<ResourceInstance, ResourceInstance>,
}

impl Moves {
    /// Moves the state's objects. If the statements are at odds, it reports that and moves none.
    pub fn apply(config: &Config, state: &mut State, found: &mut Diagnostics) -> Self {
        let declared = config
            .walk()
            .flat_map(|it| it.module.moved.iter().map(|block| Statement::new(&it.path, block)));
        let statements: Vec<_> = declared.collect();
        let mut moves = Self::default();
        match order(&statements) {
            Ok(order) => order.into_iter().for_each(|i| moves.run(&statements[i], state, found)),
            Err(errors) => {
                found.extend(errors);
                return moves;
            }
        }
        moves.statements = statements;
        moves.imply(config, state);
        moves
    }

    pub fn previous(&self, addr: &ResourceInstance) -> Option<&ResourceInstance> {
        self.previous.get(addr)
    }

    fn run(&mut self, statement: &Statement, state: &mut State, found: &mut Diagnostics) {
        let is_moved = |addr: &&ObjectAddr| statement.from.matches(&addr.instance);
        let sources: Vec<_> = match statement.from.first() {
            Some(first) => state
                .objects
                .range(ObjectAddr::from(first)..)
                .map(|(addr, _)| addr)
                .take_while(is_moved)
                .collect(),
            None => state.objects.keys().filter(is_moved).collect(),
        };
        let routes =
            sources.into_iter().map(|addr| (addr.clone(), statement.destination(&addr.instance)));
        let (blocked, free): (Vec<_>, Vec<_>) =
            routes.partition(|(_, to)| statement.is_occupied(state, to));
        if let Some((from, to)) = blocked.first() {
            let detail = format!(
                "{} stays where it is, since the state already has objects at {to}. The plan deletes what could not move; \
                 use `wardian state mv` or `wardian state rm` first if that is wrong.",
                from.instance
            );
            found.push(
                Diagnostic::warning("Unresolved resource instance address changes", detail)
                    .at(statement.block.span),
            );
        }
        self.relocate(state, free);
    }

    fn relocate(&mut self, state: &mut State, routes: Vec<(ObjectAddr, ResourceInstance)>) {
        let mut last = None;
        for (from, to) in routes {
            // An instance's deposed objects follow its current one.
            if last.replace(from.instance.clone()).as_ref() != Some(&from.instance) {
                let first =
                    self.previous.remove(&from.instance).unwrap_or_else(|| from.instance.clone());
                self.previous.insert(to.clone(), first);
            }
            if let Some(object) = state.objects.remove(&from) {
                state.objects.insert(ObjectAddr { instance: to, deposed: from.deposed }, object);
            }
        }
    }

    fn imply(&mut self, config: &Config, state: &mut State) {
        let ends = self.statements.iter().flat_map(|statement| [&statement.from, &statement.to]);
        let block = |end: &Pattern| {
            Some(ConfigResource { module: end.path(), resource: end.resource.clone()?.0 })
        };
        let explicit: HashSet<_> = ends.filter_map(block).collect();
        let route = |addr: &ObjectAddr| {
            let ResourceInstance {
                module,
                resource,
                key: old @ (InstanceKey::None | InstanceKey::Index(0)),
            } = &addr.instance
            else {
                return None;
            };
            let declaring = module
                .steps()
                .iter()
                .try_fold(config, |config, step| config.children.get(&step.call))?;
            let key = match (&declaring.module.resources.get(resource)?.repetition, old) {
                (Repetition::Count(_), InstanceKey::None) => InstanceKey::Index(0),
                (Repetition::Single | Repetition::Enabled(_), InstanceKey::Index(_)) => {
                    InstanceKey::None
                }
                _ => return None,
            };
            let to = ResourceInstance { key, ..addr.instance.clone() };
            let is_free = state
                .objects
                .range(ObjectAddr::from(to.clone())..)
                .next()
                .is_none_or(|(it, _)| it.instance != to);
            (is_free && !explicit.contains(&to.config())).then(|| (addr.clone(), to))
        };
        let routes = state.objects.keys().filter_map(route).collect();
        self.relocate(state, routes);
    }
}

/// A statement runs after those that feed it, and after those that take something out of its source.
fn order(statements: &[Statement]) -> Result<Vec<usize>, Vec<Diagnostic>> {
    let mut errors = Vec::new();
    let (mut by_source, mut by_destination) = (HashMap::new(), HashMap::new());
    let mut by_resource: HashMap<Option<&Resource>, Vec<usize>> = HashMap::new();
    for (i, statement) in statements.iter().enumerate() {
        let Moved { from, to, .. } = &statement.block;
        let ambiguous = |detail| statement.error("Ambiguous move statements", detail);
        if statement.from == statement.to {
            errors.push(
                statement.error("Redundant move statement", format!("It moves {from} to itself.")),
            );
        } else if by_source
            .insert(&statement.from, &statement.to)
            .is_some_and(|other| *other != statement.to)
        {
            errors.push(ambiguous(format!("Another block already moves {from} somewhere else.")));
        } else if by_destination
            .insert(&statement.to, &statement.from)
            .is_some_and(|other| *other != statement.from)
        {
            errors.push(ambiguous(format!("Another block already moves something else to {to}.")));
        }
        by_resource.entry(statement.from.resource.as_ref().map(|it| &it.0)).or_default().push(i);
    }
    if !errors.is_empty() {
        return Err(errors);
    }
    let mut graph = GraphBuilder::default();
    statements.iter().for_each(|_| _ = graph.add_node());
    let everything: Vec<_> = (0..statements.len()).collect();
    for (i, first) in statements.iter().enumerate() {
        let group = |resource| by_resource.get(&resource).map_or(&[][..], Vec::as_slice);
        let related = match first.from.resource.as_ref().zip(first.to.resource.as_ref()) {
            Some(((from, _), (to, _))) => [group(Some(from)), group(Some(to)), group(None)],
            None => [&everything[..], &[], &[]],
        };
        for &j in related.into_iter().flatten().filter(|&&j| j != i) {
            let next = &statements[j].from;
            if first.to == *next {
                graph.require(j, i);
            } else if first.to.covers(next)
                || next.covers(&first.to)
                || next.covers(&first.from) && next.precision() < first.from.precision()
            {
                graph.prefer(j, i);
            }
        }
    }
    graph.build().map(|graph| graph.order().to_vec()).map_err(|cycle| {
        let names: Vec<_> =
            cycle.iter().rev().map(|&i| statements[i].block.from.to_string()).collect();
        let detail =
            format!("These addresses move to each other in a circle: {}.", names.join(", "));
        cycle
            .iter()
            .take(1)
            .map(|&i| statements[i].error("Cyclic dependency in move statements", detail.clone()))
            .collect()
    })
}

impl Planner<'_> {
    /// Checks what needs the instances to be known.
    pub(super) fn check_moves(&self) {
        for statement in self.moves.statements.iter().filter(|it| self.is_declared(&it.from)) {
            let Moved { from, to, .. } = &statement.block;
            let detail = format!(
                "{from} has moved to {to}, but the configuration still declares it. Declare it at {to} instead."
            );
            self.walk.report(statement.error("Moved object still exists", detail));
        }
        let is_left_out = |addr: &&ResourceInstance| {
            addr.resource.mode() == Mode::Managed
                && !self
                    .walk
                    .program
                    .nodes_of(&addr.config())
                    .any(|it| self.selection.admits(it, addr))
        };
        if let Some(addr) =
            self.moves.previous.keys().filter(|_| self.selection.is_partial()).find(is_left_out)
        {
            let detail = format!(
                "{addr} has moved, so the plan must include it. Target it as well, or plan without -target and -exclude."
            );
            self.walk.report(Diagnostic::error(
                "Moved resource instances excluded by targeting",
                detail,
            ));
        }
    }

    fn is_declared(&self, pattern: &Pattern) -> bool {
        let (program, path) = (self.walk.program, pattern.path());
        let Some(module) = program.module(&path) else { return false };
        let has_frame =
            || self.walk.frames(module).iter().any(|frame| pattern.matches_module(&frame.addr));
        let Some((resource, key)) = &pattern.resource else { return has_frame() };
        let Some(node) = program.declaring_in(module, resource) else { return false };
        let mut changes = self.changes[node].get().into_iter().flatten();
        match key {
            None => has_frame(),
            Some(_) => {
                changes.any(|it| pattern.matches(&it.addr.instance) && it.action != Action::Delete)
            }
        }
    }
}
