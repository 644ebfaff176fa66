//! Which providers, resources and modules a run replaces, and with what.

mod fill;
mod prepare;
mod simulator;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use wardian_addr::{
    InstanceKey, Mode, ModuleInstance, ModuleStep, ProviderAddr, ProviderConfigAddr,
    ResourceInstance, Target,
};
use wardian_engine::{Doubles, Plugins, Setup};
use wardian_provider::{Plugin, Provider, ResourceSchema};
use wardian_syntax::Diagnostic;
use wardian_value::{Str, Value};

use self::simulator::Simulator;
use crate::file::Timing;

/// A run's provider configurations, mocks and overrides, evaluated.
pub struct Cast<'a> {
    plugins: &'a dyn Plugins,
    setups: HashMap<ProviderConfigAddr, Setup>,
    mocks: HashMap<ProviderConfigAddr, Mock>,
    /// The run's, then the file's.
    overrides: [Vec<Override>; 2],
    /// Makes the made-up values of one run differ from another's.
    seed: Str,
    /// For what has no `override_during`.
    pub timing: Timing,
    /// While cleaning up, these are simulated and no other managed object is.
    only: Option<BTreeSet<ResourceInstance>>,
}

struct Mock {
    timing: Option<Timing>,
    defaults: BTreeMap<(Mode, Str), Values>,
    overrides: Vec<Override>,
}

struct Override {
    target: Target,
    values: Values,
}

struct Values {
    /// An object or a map.
    value: Value,
    timing: Option<Timing>,
}

impl Cast<'_> {
    pub fn has_doubles(&self) -> bool {
        !self.mocks.is_empty() || self.overrides.iter().any(|level| !level.is_empty())
    }

    pub fn simulates(&self, instance: &ResourceInstance, provider: &ProviderConfigAddr) -> bool {
        match &self.only {
            Some(only) if instance.resource.mode() == Mode::Managed => only.contains(instance),
            _ => self.mocks(provider) || self.overriding(instance, None).is_some(),
        }
    }

    pub fn mocks(&self, provider: &ProviderConfigAddr) -> bool {
        self.mocks.contains_key(provider)
    }

    /// Starts a mocked provider after all, as `real` does.
    pub fn configure_like(&mut self, real: &Self, provider: &ProviderConfigAddr) {
        self.setups.remove(provider);
        self.setups.extend(real.setups.get(provider).map(|it| (provider.clone(), it.clone())));
    }

    /// For cleaning up: whatever a real provider made goes back to it.
    pub fn simulate_only(&mut self, instances: BTreeSet<ResourceInstance>) {
        self.only = Some(instances);
    }

    fn overriding<'s>(
        &'s self,
        instance: &ResourceInstance,
        mock: Option<&'s Mock>,
    ) -> Option<&'s Values> {
        let matches = |target: &Target| match target {
            Target::Resource(own) => {
                own.resource == instance.resource
                    && covers(&own.key, &instance.key)
                    && covers_module(&own.module, &instance.module)
            }
            Target::Module(_) => false,
        };
        let mut levels = self.overrides.iter().chain(mock.map(|mock| &mock.overrides));
        levels.find_map(|level| most_exact(level, matches))
    }
}

/// A name without a key stands for every instance.
fn covers(own: &InstanceKey, key: &InstanceKey) -> bool {
    *own == InstanceKey::None || own == key
}

fn covers_module(own: &ModuleInstance, module: &ModuleInstance) -> bool {
    let same = |(a, b): (&ModuleStep, &ModuleStep)| a.call == b.call && covers(&a.key, &b.key);
    own.steps().len() == module.steps().len() && own.steps().iter().zip(module.steps()).all(same)
}

/// Of the overrides that match, the first with the most keys.
fn most_exact(overrides: &[Override], matches: impl Fn(&Target) -> bool) -> Option<&Values> {
    let open_keys = |Override { target, .. }: &&Override| {
        let last = match target {
            Target::Resource(instance) => Some(&instance.key),
            Target::Module(_) => None,
        };
        let keys = target.module().steps().iter().map(|step| &step.key).chain(last);
        keys.filter(|key| **key == InstanceKey::None).count()
    };
    overrides.iter().filter(|it| matches(&it.target)).min_by_key(open_keys).map(|it| &it.values)
}

impl Plugins for Cast<'_> {
    fn plugin(&self, provider: &ProviderAddr) -> Result<Arc<dyn Plugin>, Diagnostic> {
        self.plugins.plugin(provider)
    }

    fn doubles(&self) -> Option<&dyn Doubles> {
        Some(self)
    }
}

impl Doubles for Cast<'_> {
    fn setup(&self, provider: &ProviderConfigAddr) -> Option<&Setup> {
        self.setups.get(provider)
    }

    fn provider(
        &self,
        instance: &ResourceInstance,
        provider: &ProviderConfigAddr,
        schema: &Arc<ResourceSchema>,
    ) -> Option<Box<dyn Provider>> {
        if !self.simulates(instance, provider) {
            return None;
        }
        let (mock, resource) = (self.mocks.get(provider), &instance.resource);
        let defaults =
            mock.and_then(|it| it.defaults.get(&(resource.mode(), resource.type_name().clone())));
        let layers = [self.overriding(instance, mock), defaults].into_iter().flatten();
        let timing = layers.clone().find_map(|it| it.timing).or(mock.and_then(|it| it.timing));
        let attributes = layers.rev().filter_map(|it| it.value.fields()).flat_map(|it| it.iter());
        Some(Box::new(Simulator {
            schema: schema.clone(),
            given: Value::object(attributes.map(|(key, it)| (key.clone(), it.clone())).collect()),
            timing: timing.unwrap_or(self.timing),
            seed: fill::mix(0, (&self.seed, instance)),
        }))
    }

    fn module(&self, module: &ModuleInstance) -> Option<&Value> {
        let matches =
            |target: &Target| matches!(target, Target::Module(own) if covers_module(own, module));
        self.overrides.iter().find_map(|level| most_exact(level, matches)).map(|it| &it.value)
    }
}
