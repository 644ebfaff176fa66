//! Which attributes of which resources feed the changes in a plan. Drift elsewhere is noise.

use std::collections::{BTreeMap, BTreeSet};

use wardian_addr::{ConfigResource, InstanceKey, ModulePath, ResourceInstance};
use wardian_lang::{Config, Reference, Repetition, path_step};
use wardian_plan::{Action, Change, Plan};
use wardian_syntax::{Expr, Traversal};
use wardian_value::{Path, Step, Str};

use crate::{Schemas, body, objects};

/// For each block, the paths used in each instance. No key stands for every instance.
type Uses = BTreeMap<ConfigResource, BTreeMap<Option<InstanceKey>, BTreeSet<Path>>>;

pub(crate) struct Relevance(Uses);

impl Relevance {
    pub fn of(plan: &Plan, root: &Config, schemas: &Schemas) -> Self {
        let mut search =
            Search { root, seen: BTreeSet::new(), pending: Vec::new(), uses: Uses::new() };
        let mut blocks = BTreeMap::new();
        let acting = plan.changes.iter().filter(|change| change.action != Action::NoOp);
        for change in acting {
            blocks.entry(change.addr.instance.config()).or_insert(&change.provider.provider);
        }
        for (addr, provider) in blocks {
            let Some(config) = root.descendant(&addr.module) else { continue };
            let Some(block) = config.module.resources.get(&addr.resource) else { continue };
            let mut found = Vec::from_iter(block.repetition.expr().cloned());
            if let Some(schema) = objects::find_schema(schemas, provider, &addr.resource) {
                body::expressions(&block.body, &schema.block, &mut found);
            }
            search.pending.extend(found.into_iter().map(|expr| (config, expr)));
        }
        for (name, _) in plan.outputs.iter().filter(|(_, output)| output.action != Action::NoOp) {
            search.output(root, name);
        }
        while let Some((config, expr)) = search.pending.pop() {
            wardian_lang::traversals(&expr, &mut |traversal| search.follow(config, traversal));
        }
        Self(search.uses)
    }

    /// The paths used in a block, each with the key of the instance if one was named.
    pub fn in_block<'a>(
        &'a self,
        block: &ConfigResource,
    ) -> impl Iterator<Item = (Option<&'a InstanceKey>, &'a Path)> + use<'a> {
        let by_key = self.0.get(block).into_iter().flatten();
        by_key.flat_map(|(key, paths)| paths.iter().map(move |path| (key.as_ref(), path)))
    }

    /// The paths used in one instance. An empty path is the whole object.
    fn paths(&self, addr: &ResourceInstance) -> impl Iterator<Item = &Path> + use<'_> {
        let keys = [None, Some(addr.key.clone())];
        let by_key = self.0.get(&addr.config());
        keys.into_iter().filter_map(move |key| by_key?.get(&key)).flatten()
    }

    pub fn uses(&self, addr: &ResourceInstance, attribute: &str) -> bool {
        self.paths(addr).any(|path| match path.0.first() {
            Some(Step::Attr(name) | Step::Key(name)) => name == attribute,
            _ => true,
        })
    }

    pub fn includes(&self, drift: &Change) -> bool {
        self.paths(&drift.addr.instance)
            .any(|path| drift.before.at(&path.0) != drift.after.at(&path.0))
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Named {
    Variable,
    Local,
    Output,
}

struct Search<'a> {
    root: &'a Config,
    seen: BTreeSet<(&'a ModulePath, Named, Str)>,
    pending: Vec<(&'a Config, Expr)>,
    uses: Uses,
}

impl<'a> Search<'a> {
    fn is_new(&mut self, config: &'a Config, kind: Named, name: &Str) -> bool {
        self.seen.insert((&config.path, kind, name.clone()))
    }

    fn output(&mut self, config: &'a Config, name: &Str) {
        if self.is_new(config, Named::Output, name) {
            let output = config.module.outputs.get(name);
            self.pending.extend(output.map(|output| (config, output.value.clone())));
        }
    }

    fn argument(&mut self, config: &Config, name: &Str) -> Option<()> {
        let (call, outer) = config.path.calls().split_last()?;
        let parent = self.root.descendant(&outer.iter().cloned().collect())?;
        let call = parent.module.calls.get(call)?;
        let argument = call.arguments.iter().find(|argument| argument.name == *name)?;
        let exprs = call.repetition.expr().into_iter().chain([&argument.expr]);
        self.pending.extend(exprs.map(|expr| (parent, expr.clone())));
        Some(())
    }

    fn follow(&mut self, config: &'a Config, traversal: &Traversal) {
        let Ok((reference, used)) = Reference::parse(traversal) else { return };
        match reference {
            Reference::Variable(name) if self.is_new(config, Named::Variable, &name) => {
                self.argument(config, &name);
            }
            Reference::Local(name) if self.is_new(config, Named::Local, &name) => {
                let local = config.module.locals.get(&name);
                self.pending.extend(local.map(|local| (config, local.expr.clone())));
            }
            Reference::Module { call, output, .. } => {
                let Some(child) = config.children.get(&call) else { return };
                match output {
                    Some(name) => self.output(child, &name),
                    None => child.module.outputs.keys().for_each(|name| self.output(child, name)),
                }
            }
            Reference::Resource { resource, key } => {
                let steps =
                    traversal.steps.iter().skip(used).map_while(|step| path_step(&step.access));
                let block = config.module.resources.get(&resource);
                let is_many = block.is_some_and(|block| {
                    matches!(block.repetition, Repetition::Count(_) | Repetition::ForEach(_))
                });
                let path = if is_many && key.is_none() { Vec::new() } else { steps.collect() };
                let addr = ConfigResource { module: config.path.clone(), resource };
                self.uses.entry(addr).or_default().entry(key).or_default().insert(Path(path));
            }
            _ => {}
        }
    }
}
