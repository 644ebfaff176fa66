//! `moved` blocks, and the moves that adding or removing `count` implies.

mod implied;
mod index;
mod pattern;
mod statement;

use std::collections::BTreeMap;

use wardian_addr::{Mode, ResourceInstance};
use wardian_lang::{Config, Moved};
use wardian_plan::Action;
use wardian_state::{ObjectAddr, State};
use wardian_syntax::{Diagnostic, Diagnostics};

use self::implied::Implied;
use self::pattern::Pattern;
use self::statement::{Statement, order};
use super::Planner;

/// Objects in address order, each with the instance that it goes to.
type Routes = Vec<(ObjectAddr, ResourceInstance)>;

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
        let implied = Implied::new(config, &statements);
        let routes = implied.of_modules(state);
        moves.relocate(state, routes);
        let routes = implied.of_resources(state);
        moves.relocate(state, routes);
        moves.statements = statements;
        moves
    }

    pub fn previous(&self, addr: &ResourceInstance) -> Option<&ResourceInstance> {
        self.previous.get(addr)
    }

    fn run(&mut self, statement: &Statement, state: &mut State, found: &mut Diagnostics) {
        let sources = statement.from.objects(state);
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

    fn relocate(&mut self, state: &mut State, routes: Routes) {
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
        let mut frames = self.walk.frames(module);
        if let Some(only) = pattern.module() {
            frames = self.walk.frame_of(module, &only).map_or(&[], |at| &frames[at..=at]);
        }
        let mut modules = frames.iter().map(|it| &it.addr).filter(|it| pattern.matches_module(it));
        let Some((resource, key)) = &pattern.resource else { return modules.next().is_some() };
        let Some(node) = program.declaring_in(module, resource) else { return false };
        let changes = self.changes[node].get().map_or(&[][..], Vec::as_slice);
        modules.any(|module| {
            let Some(key) = key.clone() else { return true };
            let addr = ResourceInstance { module: module.clone(), resource: resource.clone(), key };
            let at = changes.partition_point(|it| it.addr.instance < addr);
            changes
                .get(at)
                .is_some_and(|it| it.addr.instance == addr && it.action != Action::Delete)
        })
    }
}
