use std::fmt;

use crate::{ConfigResource, InstanceKey, ModuleInstance, ModuleStep, Resource, ResourceInstance};

/// A module, a block or an instance, as users name them in `-target`, `moved` and `state`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Target {
    /// Without a key on the last step, this is every instance of that call.
    Module(ModuleInstance),
    /// Without a key, this is every instance of the block.
    Resource(ResourceInstance),
}

impl Target {
    pub fn module(&self) -> &ModuleInstance {
        match self {
            Self::Module(module) => module,
            Self::Resource(instance) => &instance.module,
        }
    }

    pub fn resource(&self) -> Option<&Resource> {
        match self {
            Self::Module(_) => None,
            Self::Resource(instance) => Some(&instance.resource),
        }
    }

    pub fn contains(&self, instance: &ResourceInstance) -> bool {
        match self {
            Self::Module(_) => self.contains_module(&instance.module),
            Self::Resource(own) => {
                own.resource == instance.resource
                    && own.module == instance.module
                    && (own.key == InstanceKey::None || own.key == instance.key)
            }
        }
    }

    /// Whether everything in `module` lies within this target.
    pub(crate) fn contains_module(&self, module: &ModuleInstance) -> bool {
        let Self::Module(own) = self else { return false };
        let Some((last, outer)) = own.steps().split_last() else { return true };
        let matches_last = |step: &ModuleStep| {
            step.call == last.call && (last.key == InstanceKey::None || step.key == last.key)
        };
        module.steps().starts_with(outer)
            && module.steps().get(outer.len()).is_some_and(matches_last)
    }

    /// Whether some instance of `block` could lie within this target.
    pub fn touches(&self, block: &ConfigResource) -> bool {
        let path = self.module().path();
        match self.resource() {
            None => block.module.calls().starts_with(path.calls()),
            Some(resource) => *resource == block.resource && path == block.module,
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Module(module) => module.fmt(f),
            Self::Resource(instance) => instance.fmt(f),
        }
    }
}
