//! One `run` block.

use std::sync::Arc;

use wardian_engine::{Context, PlanOptions, with_planned_scope, with_root_scope};
use wardian_lang::{Config, Inputs, Module, Scope};
use wardian_plan::Plan;
use wardian_state::State;
use wardian_syntax::{Diagnostic, Diagnostics, suggest};
use wardian_value::{Type, Value};

use super::Seal;
use super::assert::Asserter;
use super::expect::{Failures, Judged, judge};
use super::names::{Cache, Names};
use super::stage::{Setting, Stage, within};
use super::{Player, StateKey};
use crate::Status;
use crate::doubles::Cast;
use crate::file::{Run, Timing};

pub struct Ending {
    pub status: Status,
    pub diagnostics: Diagnostics,
    pub subject: Option<Subject>,
}

/// What a run's assertions were about.
pub struct Subject {
    pub config: Config,
    /// Absent after an apply.
    pub plan: Option<Plan>,
    pub state: State,
    outputs: Value,
}

impl Ending {
    pub fn new(status: Status, diagnostics: Diagnostics) -> Self {
        Self { status, diagnostics, subject: None }
    }
}

impl<'a> Player<'a> {
    /// With a mock's name misspelt, the real provider would be used.
    fn unknown_mock(&self) -> Option<Diagnostic> {
        let mut mocks = self.file.providers.iter().filter(|it| it.mock.is_some());
        let block = &mocks.find(|it| !self.providers.contains(&it.block.name))?.block;
        let hint = suggest(&block.name, self.providers.iter().map(|name| name.as_str()));
        let detail = format!("No module under test uses a provider named {:?}.{hint}", block.name);
        Some(Diagnostic::error("Mock of an unknown provider", detail).at(block.span))
    }

    pub(super) fn step(&mut self, run: &Run) -> Ending {
        if let Some(error) = self.unknown_mock() {
            return Ending::new(Status::Error, error.into());
        }
        let config = run.config.as_ref().unwrap_or(self.context.config);
        // The file's own expressions need no more of the module than its providers' functions.
        let required_providers = config.module.required_providers.clone();
        let bare = Config {
            path: config.path.clone(),
            module: Arc::new(Module { required_providers, ..Module::default() }),
            files: self.context.config.files.clone(),
            children: Default::default(),
        };
        let context = within(self.context, &bare, self.context.plugins);
        let (ending, found) = with_root_scope(&context, &State::default(), Inputs::new(), |base| {
            let names = Names {
                base,
                file: self.file,
                run,
                module: &config.module,
                outside: self.inputs,
                outputs: &self.outputs,
                file_values: &self.values,
                run_values: &Cache::default(),
                chain: &[],
            };
            Step { context: self.context, seal: self.seal, run, names: &names }
                .take(config, &mut self.stages)
        });
        let ending = ending.unwrap_or_else(|| Ending::new(Status::Error, found));
        self.outputs
            .extend(ending.subject.as_ref().map(|it| (run.name.clone(), it.outputs.clone())));
        ending
    }
}

struct Step<'a, 's> {
    context: &'a Context<'a>,
    seal: Seal<'a>,
    run: &'s Run,
    names: &'s Names<'s>,
}

impl<'a> Step<'a, '_> {
    fn take(&self, config: &Config, stages: &mut Vec<(StateKey, Stage<'a>)>) -> Ending {
        let mut found = Diagnostics::default();
        let inputs = self.names.inputs(&mut found);
        let blocks = (self.names.file, self.run);
        let (cast, config) =
            Cast::prepare(blocks, config, self.context.plugins, &self.names.scope(), &mut found);
        if found.has_errors() {
            return Ending::new(Status::Error, found);
        }
        let setting = Setting { run: self.run.name.clone(), config, cast, inputs };
        let key = StateKey::of(self.run);
        let place = stages.iter().position(|(own, _)| *own == key);
        let state = place.map(|at| stages[at].1.state.clone()).unwrap_or_default();
        let ending = if self.run.applies {
            let mut setting = setting;
            let planned = either_timing(&mut setting, |it| self.plan_to_apply(it, &state));
            match planned.and_then(|it| setting.check_rescue(&it.0, self.seal).map(|()| it)) {
                Ok((plan, warnings)) => {
                    found.extend(warnings);
                    let earlier = place.map(|at| stages.remove(at).1);
                    let (stage, applied) = Stage::apply(earlier, setting, &plan, self.context);
                    let ending = self.assert_applied(&stage, applied);
                    stages.push((key, stage));
                    ending
                }
                Err(errors) => Ending::new(Status::Error, errors),
            }
        } else {
            let planned = either_timing(&mut { setting }, |it| self.plan_and_assert(it, &state));
            planned.unwrap_or_else(|errors| Ending::new(Status::Error, errors))
        };
        found.extend(ending.diagnostics);
        // Planning and applying repeat many of each other's warnings.
        let mut seen = std::collections::HashSet::new();
        let diagnostics = found.into_iter().filter(|it| seen.insert(it.clone())).collect();
        Ending { diagnostics, ..ending }
    }

    fn plan(&self, setting: &Setting<'_>, state: &State) -> (Plan, Diagnostics) {
        let own = &self.run.options;
        let options = PlanOptions {
            mode: own.mode,
            variables: setting.inputs.clone(),
            targets: own.targets.clone(),
            replace: own.replace.clone(),
            skip_refresh: own.skip_refresh,
            ..PlanOptions::default()
        };
        wardian_engine::plan(&setting.context(self.context), state.clone(), options)
    }

    fn plan_to_apply(
        &self,
        setting: &Setting<'_>,
        state: &State,
    ) -> Result<(Plan, Diagnostics), Diagnostics> {
        let (plan, mut found) = self.plan(setting, state);
        if !plan.errored {
            // The apply has the last word on check blocks.
            let failures = Failures::of(&plan.checks);
            let warnings = found.into_iter().filter(|it| !failures.has(it)).collect();
            return Ok((plan, warnings));
        }
        let judged = judge(self.run, self.names.module, &plan.checks, found.clone());
        if judged.missing.len() < self.run.expected_failures.len() {
            let detail = "The expected failure came while planning, so there is nothing to apply. \
                          Set `command = plan` in this run.";
            found.push(
                Diagnostic::warning("Expected failure while planning", detail).at(self.run.span),
            );
        }
        Err(found)
    }

    fn plan_and_assert(&self, setting: &Setting<'_>, state: &State) -> Result<Ending, Diagnostics> {
        let (plan, found) = self.plan(setting, state);
        let Judged { mut diagnostics, missing } =
            judge(self.run, self.names.module, &plan.checks, found);
        diagnostics.extend(missing);
        if diagnostics.has_errors() {
            return Err(diagnostics);
        }
        let outputs = self.outputs(|name| match plan.outputs.get(name) {
            Some(change) => change.after.clone(),
            None => plan.prior_state.outputs.get(name).cloned().unwrap_or_else(Value::dynamic),
        });
        let status = self.assert(&outputs, &mut diagnostics, |then| {
            with_planned_scope(&setting.context(self.context), &plan, setting.inputs.clone(), then)
        });
        if status == Status::Error {
            return Err(diagnostics);
        }
        let (config, state) = (setting.config.clone(), plan.prior_state.clone());
        let subject = Some(Subject { config, plan: Some(plan), state, outputs });
        Ok(Ending { status, diagnostics, subject })
    }

    fn assert_applied(&self, stage: &Stage<'_>, found: Diagnostics) -> Ending {
        let Stage { setting, state, .. } = stage;
        let Judged { mut diagnostics, missing } =
            judge(self.run, self.names.module, &state.checks, found);
        if diagnostics.has_errors() {
            return Ending::new(Status::Error, diagnostics);
        }
        let least = if missing.is_empty() { Status::Pass } else { Status::Fail };
        diagnostics.extend(missing);
        let outputs = self.outputs(|name| {
            state.outputs.get(name).cloned().unwrap_or_else(|| Value::null(Type::Dynamic))
        });
        let status = self.assert(&outputs, &mut diagnostics, |then| {
            with_root_scope(&setting.context(self.context), state, setting.inputs.clone(), then)
        });
        let subject =
            Subject { config: setting.config.clone(), plan: None, state: state.clone(), outputs };
        Ending { status: status.max(least), diagnostics, subject: Some(subject) }
    }

    fn outputs(&self, value: impl Fn(&str) -> Value) -> Value {
        let names = self.names.module.outputs.keys();
        Value::object(names.map(|name| (name.clone(), value(name))).collect())
    }

    /// `enter` evaluates the module, and calls its argument with the result.
    fn assert(
        &self,
        outputs: &Value,
        found: &mut Diagnostics,
        enter: impl FnOnce(&mut dyn FnMut(&dyn Scope) -> Status) -> (Option<Status>, Diagnostics),
    ) -> Status {
        if self.run.asserts.is_empty() {
            return Status::Pass;
        }
        // If the module could be evaluated, its diagnostics are those that were already judged.
        let (status, repeated) =
            enter(&mut |module| Asserter { module, names: self.names, outputs }.check_all(found));
        status.unwrap_or_else(|| {
            found.extend(repeated);
            Status::Error
        })
    }
}

/// Terraform leaves a mock's attributes unknown until apply, and OpenTofu plans them. Suites
/// rely on each, so a plan that cannot be judged the first way is made again the second way.
fn either_timing<T>(
    setting: &mut Setting<'_>,
    plan: impl Fn(&Setting<'_>) -> Result<T, Diagnostics>,
) -> Result<T, Diagnostics> {
    plan(setting).or_else(|errors| {
        if !setting.cast.has_doubles() {
            return Err(errors);
        }
        setting.cast.timing = Timing::Plan;
        plan(setting).or(Err(errors))
    })
}
