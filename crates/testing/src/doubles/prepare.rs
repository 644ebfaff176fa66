//! Evaluates the blocks that a [`Cast`] is made from.

use std::collections::HashMap;
use std::sync::Arc;

use wardian_addr::{Mode, ModulePath, ProviderAddr, ProviderConfigAddr, Target};
use wardian_engine::{Plugins, Setup, evaluate_block, terraform_schema};
use wardian_lang::{Config, ProviderBlock, Scope, eval};
use wardian_provider::ProviderSchema;
use wardian_syntax::{Body, Diagnostic, Diagnostics, Span, suggest};
use wardian_value::{Fields, Str, Value};

use super::{Cast, Mock, Override, Values};
use crate::file::{self, Run, TestFile, TestProvider, Timing};

struct Preparer<'p> {
    config: &'p Config,
    plugins: &'p dyn Plugins,
    scope: &'p dyn Scope,
    found: &'p mut Diagnostics,
}

impl<'a> Cast<'a> {
    /// Also gives `config` as the run sees it, with the test's provider blocks in place of its own.
    pub fn prepare(
        (file, run): (&TestFile, &Run),
        config: &Config,
        plugins: &'a dyn Plugins,
        scope: &dyn Scope,
        found: &mut Diagnostics,
    ) -> (Self, Config) {
        let mut preparer = Preparer { config, plugins, scope, found };
        let mut cast = Cast {
            plugins,
            setups: HashMap::new(),
            mocks: HashMap::new(),
            overrides: [&run.overrides, &file.overrides].map(|it| preparer.overrides(it)),
            seed: run.name.clone(),
            timing: Timing::Apply,
            only: None,
        };
        // The file's overrides may be meant for only some of its modules.
        let checked = file.overrides.iter().filter(|_| run.config.is_none());
        run.overrides.iter().chain(checked).for_each(|it| preparer.check_target(it));

        let (required, mut config) = (config.required_providers(), config.clone());
        for (name, alias, TestProvider { block, mock }) in chosen_providers(file, run) {
            let provider = config.module.provider_for(name);
            if !provider.is_terraform() && !required.contains_key(&provider) {
                continue;
            }
            let addr =
                ProviderConfigAddr { module: ModulePath::root(), provider, alias: alias.clone() };
            let setup = match mock {
                Some(mock) => {
                    cast.mocks.insert(addr.clone(), preparer.mock(mock, &addr.provider));
                    Some(Setup::Unconfigured)
                }
                None => preparer.setup(block, &addr.provider),
            };
            cast.setups.extend(setup.map(|setup| (addr, setup)));
            let blocks = &mut Arc::make_mut(&mut config.module).providers;
            blocks.retain(|own| own.name != *name || own.alias != *alias);
            let (name, alias, body) = (name.clone(), alias.clone(), Body::empty(block.span));
            blocks.push(ProviderBlock { name, alias, body, is_empty: true, ..block.clone() });
        }
        (cast, config)
    }
}

/// The file's blocks that the run uses, each with its name and alias in the module.
fn chosen_providers<'f>(
    file: &'f TestFile,
    run: &'f Run,
) -> Vec<(&'f Str, &'f Option<Str>, &'f TestProvider)> {
    match &run.providers {
        None => file.providers.iter().map(|it| (&it.block.name, &it.block.alias, it)).collect(),
        Some(passed) => (passed.iter())
            .filter_map(|(inner, outer)| Some((&inner.name, &inner.alias, file.provider(outer)?)))
            .collect(),
    }
}

impl Preparer<'_> {
    fn schema(&mut self, provider: &ProviderAddr) -> Option<Arc<ProviderSchema>> {
        if provider.is_terraform() {
            return Some(terraform_schema());
        }
        let schema = self.plugins.plugin(provider).and_then(|plugin| {
            plugin.schema().map_err(|problem| Diagnostic::error(problem.summary, problem.detail))
        });
        schema.map_err(|error| self.found.push(error)).ok()
    }

    fn setup(&mut self, block: &ProviderBlock, provider: &ProviderAddr) -> Option<Setup> {
        let schema = self.schema(provider)?;
        let value = evaluate_block(&block.body, block.span, &schema.provider, self.scope);
        value.map(Setup::Given).map_err(|errors| self.found.extend(errors)).ok()
    }

    fn mock(&mut self, mock: &file::Mock, provider: &ProviderAddr) -> Mock {
        let mut defaults = std::collections::BTreeMap::new();
        for (key @ (mode, type_name), written) in &mock.defaults {
            let values = self.values(written);
            self.check_attributes(provider, (*mode, type_name), &values.value, written.span);
            defaults.insert(key.clone(), values);
        }
        Mock { timing: mock.timing, defaults, overrides: self.overrides(&mock.overrides) }
    }

    fn overrides(&mut self, overrides: &[file::Override]) -> Vec<Override> {
        let evaluate = |file::Override { target, values: written }: &file::Override| {
            let values = self.values(written);
            if let Some(config) = self.config.descendant(&target.module().path()) {
                let module = &config.module;
                match target.resource().map(|resource| module.resources.get(resource)) {
                    None => self.check_names(&values.value, module.outputs.keys(), written.span),
                    Some(None) => {}
                    Some(Some(block)) => self.check_attributes(
                        &module.provider_for(&block.provider.name),
                        (block.resource.mode(), block.resource.type_name()),
                        &values.value,
                        written.span,
                    ),
                }
            }
            Override { target: target.clone(), values }
        };
        overrides.iter().map(evaluate).collect()
    }

    fn values(&mut self, written: &file::Values) -> Values {
        let mut value = Value::object(Fields::from_iter([]));
        match written.expr.as_ref().map(|expr| eval(expr, self.scope)) {
            None => {}
            Some(Ok(given)) if given.fields().is_some() && given.is_wholly_known() => value = given,
            Some(Ok(_)) => {
                let detail =
                    "The values must be an object that is wholly known, as in { id = \"a\" }.";
                self.found.push(Diagnostic::error("Invalid mock values", detail).at(written.span));
            }
            Some(Err(errors)) => self.found.extend(errors),
        }
        Values { value, timing: written.timing }
    }

    fn check_target(&mut self, file::Override { target, values }: &file::Override) {
        let config = self.config.descendant(&target.module().path());
        let exists = config.is_some_and(|config| match target {
            Target::Resource(instance) => config.module.resources.contains_key(&instance.resource),
            Target::Module(_) => true,
        });
        if !exists {
            let detail = format!("The module has no {target}, so this block does nothing.");
            self.found.push(Diagnostic::warning("Invalid override target", detail).at(values.span));
        }
    }

    fn check_attributes(
        &mut self,
        provider: &ProviderAddr,
        (mode, type_name): (Mode, &Str),
        given: &Value,
        span: Span,
    ) {
        let Some(schema) = self.schema(provider) else { return };
        if let Some(own) = schema.types(mode).get(type_name) {
            self.check_names(given, own.block.fields().keys().iter(), span);
        }
    }

    fn check_names<'k>(
        &mut self,
        given: &Value,
        known: impl Iterator<Item = &'k Str> + Clone,
        span: Span,
    ) {
        let Some(fields) = given.fields().filter(|_| given.marks().is_empty()) else { return };
        for name in fields.keys().iter().filter(|name| known.clone().all(|own| own != *name)) {
            let hint = suggest(name, known.clone().map(Str::as_str));
            let detail = format!("The target has nothing named {name:?}, so it is ignored.{hint}");
            self.found.push(Diagnostic::warning("Unknown name in mock values", detail).at(span));
        }
    }
}
