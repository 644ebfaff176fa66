//! A state that runs apply to, and its destruction.

use std::collections::{BTreeSet, HashSet};
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use parking_lot::Mutex;
use wardian_addr::{Mode, ProviderConfigAddr, ResourceInstance};
use wardian_engine::{Context, PlanOptions, Plugins};
use wardian_lang::{Config, Inputs, Module};
use wardian_plan::{Action, Change, Plan, PlanMode};
use wardian_state::{Entry, ObjectAddr, Recorder, State, write_rescued};
use wardian_syntax::{Diagnostic, Diagnostics};
use wardian_value::Str;

use super::Seal;
use crate::doubles::Cast;

const RESCUE_STEM: &str = "errored_test";

/// All that a run gives the engine.
pub struct Setting<'a> {
    pub run: Str,
    pub config: Config,
    pub cast: Cast<'a>,
    pub inputs: Inputs,
}

impl Setting<'_> {
    pub fn context<'c>(&'c self, base: &Context<'c>) -> Context<'c> {
        within(base, &self.config, &self.cast)
    }

    /// Gives a mocked provider the configuration that it had in `real`. With any other, it might
    /// look for its objects in the wrong place and take them for gone.
    fn unmock(&mut self, provider: &ProviderConfigAddr, real: &Self) {
        self.cast.configure_like(&real.cast, provider);
        let position = |module: &Module| {
            module.providers.iter().position(|block| {
                block.alias == provider.alias
                    && module.provider_for(&block.name) == provider.provider
            })
        };
        if let Some((own, theirs)) =
            position(&self.config.module).zip(position(&real.config.module))
        {
            let block = &mut Arc::make_mut(&mut self.config.module).providers[own];
            block.body = real.config.module.providers[theirs].body.clone();
        }
    }

    /// Real objects are made only if their state could be saved, should destroying them fail.
    pub fn check_rescue(&self, plan: &Plan, seal: Seal<'_>) -> Result<(), Diagnostics> {
        let is_real = |it: &Change| {
            it.action.creates() && !self.cast.simulates(&it.addr.instance, &it.provider)
        };
        if !plan.changes.iter().any(is_real) {
            return Ok(());
        }
        seal(&State::default()).map(drop).map_err(|reason| {
            let detail = format!(
                "{reason}\n\nThis run would create real objects, and a failed cleanup saves their \
                 state as the encryption block says. Nothing was applied."
            );
            Diagnostic::error("Cannot encrypt the state", detail).into()
        })
    }
}

pub fn within<'c>(base: &Context<'c>, config: &'c Config, plugins: &'c dyn Plugins) -> Context<'c> {
    Context { config, plugins, workspace: base.workspace.clone(), cwd: base.cwd.clone(), ..*base }
}

pub struct Stage<'a> {
    pub state: State,
    /// That of the last apply, which is the one to destroy with.
    pub setting: Setting<'a>,
    /// Those of the applies before it, in order.
    earlier: Vec<Setting<'a>>,
    /// The objects that no real provider has made or changed.
    simulated: BTreeSet<ResourceInstance>,
}

/// What cleaning could not destroy.
pub struct Leftovers {
    pub run: Str,
    pub objects: Vec<ObjectAddr>,
    pub diagnostics: Diagnostics,
}

impl<'a> Stage<'a> {
    pub fn apply(
        last: Option<Self>,
        setting: Setting<'a>,
        plan: &Plan,
        base: &Context<'_>,
    ) -> (Self, Diagnostics) {
        let (state, mut found) = apply(&setting.context(base), plan, &setting.inputs);
        let (mut earlier, mut before) = (Vec::new(), BTreeSet::new());
        if let Some(last) = last {
            (earlier, before) = (last.earlier, last.simulated);
            earlier.push(last.setting);
        }
        let mut simulated = before.clone();
        for change in &plan.changes {
            let instance = &change.addr.instance;
            let was_simulated = before.contains(change.previous.as_deref().unwrap_or(instance));
            let is_doubled = setting.cast.simulates(instance, &change.provider);
            if is_doubled && change.action.deletes() && !was_simulated {
                let detail = format!(
                    "An earlier run made {instance} with the real provider, and this one deleted \
                     it with a mock. Delete the real object by hand."
                );
                found.push(Diagnostic::warning("A real object was left behind", detail));
            }
            let is_simulated = match change.action {
                Action::Update => was_simulated && is_doubled,
                action if action.creates() || change.import.is_some() => is_doubled,
                _ => was_simulated,
            };
            if is_simulated {
                simulated.insert(instance.clone());
            } else {
                simulated.remove(instance);
            }
        }
        (Self { state, setting, earlier, simulated }, found)
    }

    pub fn clean(self, base: &Context<'_>, seal: Seal<'_>) -> Result<(), Leftovers> {
        let Self { mut state, mut setting, earlier, simulated } = self;
        if managed(&state).is_empty() {
            return Ok(());
        }
        let real = managed(&state).into_iter().filter(|addr| !simulated.contains(&addr.instance));
        for provider in real.map(|addr| &state.objects[&addr].provider).collect::<HashSet<_>>() {
            if setting.cast.mocks(provider)
                && let Some(real) = earlier.iter().rfind(|it| !it.cast.mocks(provider))
            {
                setting.unmock(provider, real);
            }
        }
        setting.cast.simulate_only(simulated);
        allow_destruction(&mut setting.config);
        // The interrupt that ended the runs must not end this too.
        let context = Context { stop: &AtomicBool::new(false), ..setting.context(base) };
        let variables = setting.inputs.clone();
        let options = PlanOptions { mode: PlanMode::Destroy, variables, ..PlanOptions::default() };
        let (plan, mut found) = wardian_engine::plan(&context, state.clone(), options);
        if !plan.errored {
            (state, found) = apply(&context, &plan, &setting.inputs);
        }
        let objects = managed(&state);
        if objects.is_empty() {
            return Ok(());
        }
        let mut diagnostics: Diagnostics = found.into_iter().filter(Diagnostic::is_error).collect();
        diagnostics.push(rescue(state, seal, &objects, &setting.run));
        Err(Leftovers { run: setting.run.clone(), objects, diagnostics })
    }
}

fn managed(state: &State) -> Vec<ObjectAddr> {
    let is_managed = |addr: &&ObjectAddr| addr.instance.resource.mode() == Mode::Managed;
    state.objects.keys().filter(is_managed).cloned().collect()
}

/// `prevent_destroy` guards real deployments, and not what a test has just made.
fn allow_destruction(config: &mut Config) {
    if config.module.resources.values().any(|block| block.lifecycle.prevent_destroy) {
        let blocks = Arc::make_mut(&mut config.module).resources.values_mut();
        blocks.for_each(|block| block.lifecycle.prevent_destroy = false);
    }
    config.children.values_mut().for_each(allow_destruction);
}

fn apply(context: &Context<'_>, plan: &Plan, inputs: &Inputs) -> (State, Diagnostics) {
    let recorder = InMemory(Mutex::new(plan.prior_state.clone()));
    let outcome = wardian_engine::apply(context, plan, inputs, &recorder);
    let state =
        State { outputs: outcome.outputs, checks: outcome.checks, ..recorder.0.into_inner() };
    (state, outcome.diagnostics)
}

struct InMemory(Mutex<State>);

impl Recorder for InMemory {
    fn record(&self, entries: Vec<Entry>) -> io::Result<()> {
        let objects = &mut self.0.lock().objects;
        for entry in entries {
            match entry {
                Entry::Put(addr, object) => _ = objects.insert(addr, object),
                Entry::Remove(addr) => _ = objects.remove(&addr),
                Entry::Intent { .. } | Entry::Settled(_) => {}
            }
        }
        Ok(())
    }
}

/// Saves the state, under a name that no earlier failure has used.
fn rescue(state: State, seal: Seal<'_>, objects: &[ObjectAddr], run: &str) -> Diagnostic {
    let state = State { lineage: uuid::Uuid::new_v4().to_string(), serial: 1, ..state };
    let write = |bytes: Vec<u8>| {
        write_rescued(Path::new(""), RESCUE_STEM, &bytes).map_err(|error| error.to_string())
    };
    let advice = match seal(&state).and_then(write) {
        Ok(path) => format!(
            "Their state is in {0}. Fix the cause and run `wardian destroy -state={0}` with that \
             run's module and variables, or delete them by hand.",
            path.display()
        ),
        Err(reason) => format!("Their state could not be saved, so delete them by hand. {reason}"),
    };
    let list: String = objects.iter().map(|addr| format!("  - {addr}\n")).collect();
    let detail = format!("These objects are left from run {run:?}:\n\n{list}\n{advice}");
    Diagnostic::error("Cleanup failed", detail)
}
