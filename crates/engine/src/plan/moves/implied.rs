//! Adding `count` to a block or a call moves its instance to index 0, and removing it moves that
//! one back, unless a `moved` block speaks of it or the place is taken.

use std::cell::LazyCell;

use foldhash::{HashMap, HashSet};
use wardian_addr::{
    InstanceKey, ModuleInstance, ModulePath, ModuleStep, Resource, ResourceInstance,
};
use wardian_lang::{Config, Repetition};
use wardian_state::{ObjectAddr, State};

use super::Routes;
use super::pattern::Pattern;
use super::statement::Statement;

pub struct Implied<'a> {
    config: &'a Config,
    /// Both ends of each `moved` block, by the call or the block that they name.
    explicit: HashMap<(ModulePath, Option<&'a Resource>), Vec<&'a Pattern>>,
}

fn implied_key(repetition: &Repetition, old: &InstanceKey) -> Option<InstanceKey> {
    match (repetition, old) {
        (Repetition::Count(_), InstanceKey::None) => Some(InstanceKey::Index(0)),
        (Repetition::Single | Repetition::Enabled(_), InstanceKey::Index(0)) => {
            Some(InstanceKey::None)
        }
        _ => None,
    }
}

impl<'a> Implied<'a> {
    pub fn new(config: &'a Config, statements: &'a [Statement]) -> Self {
        let mut explicit: HashMap<_, Vec<_>> = HashMap::default();
        for end in statements.iter().flat_map(|it| [&it.from, &it.to]) {
            let resource = end.resource.as_ref().map(|(resource, _)| resource);
            explicit.entry((end.path(), resource)).or_default().push(end);
        }
        Self { config, explicit }
    }

    pub fn of_modules(&self, state: &State) -> Routes {
        if self.config.children.is_empty() {
            return Routes::new();
        }
        let occupied = LazyCell::new(|| {
            let all = state.objects.keys().map(|addr| addr.instance.module.steps());
            all.flat_map(|steps| (1..=steps.len()).map(|n| &steps[..n])).collect::<HashSet<_>>()
        });
        let (mut routes, mut last, mut destination) = (Routes::new(), None, None);
        for addr in state.objects.keys() {
            let module = &addr.instance.module;
            if last.replace(module) != Some(module) {
                destination = self.module(module.steps(), |steps| occupied.contains(steps));
            }
            if let Some(module) = destination.clone() {
                routes.push((addr.clone(), ResourceInstance { module, ..addr.instance.clone() }));
            }
        }
        routes
    }

    fn module(
        &self,
        steps: &[ModuleStep],
        is_occupied: impl Fn(&[ModuleStep]) -> bool,
    ) -> Option<ModuleInstance> {
        let (mut config, mut moved) = (self.config, None);
        for (depth, step) in steps.iter().enumerate() {
            let call = config.module.calls.get(&step.call);
            let Some((call, child)) = call.zip(config.children.get(&step.call)) else { break };
            config = child;
            let Some(key) = implied_key(&call.repetition, &step.key) else { continue };
            let (outer, step) = (&steps[..depth], ModuleStep { key, ..step.clone() });
            if !self.is_explicit(&child.path, None, outer)
                && !is_occupied(&[outer, std::slice::from_ref(&step)].concat())
            {
                moved.get_or_insert_with(|| steps.to_vec())[depth] = step;
            }
        }
        moved.map(ModuleInstance::from_iter)
    }

    pub fn of_resources(&self, state: &State) -> Routes {
        let route = |addr: &ObjectAddr| {
            let ResourceInstance { module, resource, key } = &addr.instance;
            if !matches!(key, InstanceKey::None | InstanceKey::Index(0)) {
                return None;
            }
            let mut calls = module.steps().iter().map(|step| &step.call);
            let config = calls.try_fold(self.config, |config, call| config.children.get(call))?;
            let key = implied_key(&config.module.resources.get(resource)?.repetition, key)?;
            let to = ResourceInstance { key, ..addr.instance.clone() };
            let stays = state.objects_of(&to).next().is_some()
                || self.is_explicit(&config.path, Some(resource), module.steps());
            (!stays).then(|| (addr.clone(), to))
        };
        state.objects.keys().filter_map(route).collect()
    }

    /// Whether a `moved` block names this call or block in the module instance `within`.
    fn is_explicit(
        &self,
        path: &ModulePath,
        resource: Option<&Resource>,
        within: &[ModuleStep],
    ) -> bool {
        let ends = self.explicit.get(&(path.clone(), resource));
        ends.into_iter().flatten().any(|end| end.agrees_with(within))
    }
}
