//! The two ends of a `moved` block, as sets of addresses.

use wardian_addr::{
    InstanceKey, Mode, ModuleInstance, ModulePath, ModuleStep, Resource, ResourceInstance, Target,
};
use wardian_state::{ObjectAddr, State};
use wardian_value::Str;

/// An address in which a missing key stands for any.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Pattern {
    pub steps: Vec<(Str, Option<InstanceKey>)>,
    pub resource: Option<(Resource, Option<InstanceKey>)>,
}

fn agree(a: Option<&InstanceKey>, b: Option<&InstanceKey>) -> bool {
    a.zip(b).is_none_or(|(a, b)| a == b)
}

impl Pattern {
    pub fn new(declared_in: &ModulePath, target: &Target, is_whole: bool) -> Self {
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

    pub fn path(&self) -> ModulePath {
        self.steps.iter().map(|(call, _)| call.clone()).collect()
    }

    pub fn matches_module(&self, module: &ModuleInstance) -> bool {
        let (own, steps) = (&self.steps, module.steps());
        (own.len() == steps.len() || own.len() < steps.len() && self.resource.is_none())
            && self.agrees_with(steps)
    }

    /// Compares as many steps as both have.
    pub fn agrees_with(&self, steps: &[ModuleStep]) -> bool {
        let mut pairs = self.steps.iter().zip(steps);
        pairs.all(|((call, key), step)| *call == step.call && agree(key.as_ref(), Some(&step.key)))
    }

    pub fn matches(&self, addr: &ResourceInstance) -> bool {
        let is_named = |(resource, key): &(_, Option<_>)| {
            *resource == addr.resource && agree(key.as_ref(), Some(&addr.key))
        };
        self.resource.as_ref().is_none_or(is_named) && self.matches_module(&addr.module)
    }

    /// Whether `other` can name this pattern's object, or something inside it.
    pub fn covers(&self, other: &Self) -> bool {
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
    pub fn precision(&self) -> (usize, usize) {
        let keys =
            self.steps.iter().map(|(_, key)| key).chain(self.resource.iter().map(|(_, key)| key));
        (keys.clone().count(), keys.flatten().count())
    }

    /// The module instance that it names, if it names only one.
    pub fn module(&self) -> Option<ModuleInstance> {
        let step = |(call, key): &(Str, Option<InstanceKey>)| {
            Some(ModuleStep { call: call.clone(), key: key.clone()? })
        };
        self.steps.iter().map(step).collect()
    }

    /// The objects that match, in address order. At each depth they lie in one stretch of the
    /// state, which the steps up to the first open key narrow down.
    pub fn objects<'s>(&self, state: &'s State) -> Vec<&'s ObjectAddr> {
        let open = self.steps.iter().position(|(_, key)| key.is_none());
        let fixed = open.map_or(self.steps.len(), |at| at + 1);
        let resource = self.resource.clone().filter(|_| open.is_none());
        let deepest = match (&self.resource, state.objects.keys().next_back()) {
            (None, Some(last)) => last.instance.module.steps().len(),
            _ => self.steps.len(),
        };
        let mut found = Vec::new();
        for depth in self.steps.len()..=deepest {
            let step = |at: usize| {
                let (call, key) = self.steps[..fixed].get(at).cloned().unwrap_or_default();
                ModuleStep { call, key: key.unwrap_or_default() }
            };
            let mut lowest = first_in((0..depth).map(step).collect());
            if let Some((resource, key)) = resource.clone() {
                (lowest.resource, lowest.key) = (resource, key.unwrap_or_default());
            }
            let is_near = |addr: &&ObjectAddr| {
                let steps = addr.instance.module.steps();
                (steps.len() == depth && self.agrees_with(&steps[..fixed]))
                    && (resource.is_none() || self.matches(&addr.instance))
            };
            let stretch = state.objects.range(ObjectAddr::from(lowest)..).map(|(addr, _)| addr);
            found.extend(stretch.take_while(is_near).filter(|it| self.matches(&it.instance)));
        }
        found
    }
}

/// An address that sorts before every other in the module.
pub fn first_in(module: ModuleInstance) -> ResourceInstance {
    ResourceInstance { module, resource: Resource::new(Mode::Data, "", ""), key: InstanceKey::None }
}
