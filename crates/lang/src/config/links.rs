//! Checks that need more than one module: a call against what it calls, and providers by name.

use std::collections::BTreeSet;

use wardian_addr::Target;
use wardian_syntax::{Diagnostic, Diagnostics, suggest};

use super::{Config, Module, ModuleCall, ProviderRef};

/// How a module is reached.
#[derive(Clone, Copy)]
pub(super) struct Link<'a> {
    pub caller: &'a Module,
    pub call: &'a ModuleCall,
    /// The nearest call on the way here that is repeated or has `depends_on`.
    pub constrained_by: Option<&'a ModuleCall>,
}

impl Link<'_> {
    pub fn check(&self, module: &Module, diagnostics: &mut Diagnostics) {
        self.check_arguments(module, diagnostics);
        self.check_provider_blocks(module, diagnostics);
        self.check_passed_providers(module, diagnostics);
        for import in &module.imports {
            let detail = "Move this block to the root module, and give the full address in to.";
            let error = Diagnostic::error("Import block outside the root module", detail);
            diagnostics.push(error.at(import.span));
        }
        if let Some(backend) = &module.backend {
            let detail = "Only the root module decides where the state is kept.";
            let warning = Diagnostic::warning("Backend configuration ignored", detail);
            diagnostics.push(warning.at(backend.span));
        }
    }

    fn check_arguments(&self, module: &Module, diagnostics: &mut Diagnostics) {
        let call = self.call;
        let mut given = BTreeSet::new();
        for argument in &call.arguments {
            given.insert(&argument.name);
            if !module.variables.contains_key(&argument.name) {
                let hint = suggest(&argument.name, module.variables.keys().map(|it| it.as_str()));
                let detail = format!(
                    "module.{} has no variable named {:?}.{hint}",
                    call.name, argument.name
                );
                let error = Diagnostic::error("Unsupported argument", detail);
                diagnostics.push(error.at(argument.name_span));
            }
        }
        for (name, variable) in &module.variables {
            if variable.default.is_none() && !given.contains(name) {
                let detail = format!("The argument {name:?} is required, but is not set.");
                diagnostics
                    .push(Diagnostic::error("Missing required argument", detail).at(call.span));
            }
        }
    }

    fn check_provider_blocks(&self, module: &Module, diagnostics: &mut Diagnostics) {
        for block in &module.providers {
            let passed = self.call.passed_provider(&block.name, block.alias.as_deref());
            diagnostics.push(if block.is_empty {
                let detail = "Declare the provider in required_providers, with any aliases in \
                              configuration_aliases, and remove this block.";
                Diagnostic::warning("Redundant empty provider block", detail).at(block.span)
            } else if let Some(call) = self.constrained_by {
                let detail = format!(
                    "module.{} has or calls a module with its own configuration of {:?}, so it \
                     cannot have count, for_each, enabled or depends_on. Move that provider block \
                     to the root module, and pass it in providers.",
                    call.name, block.name
                );
                Diagnostic::error("Module has its own provider configuration", detail).at(call.span)
            } else if let Some(passed) = passed {
                let detail = format!(
                    "module.{} has its own provider block of this name. Remove that block or this \
                     entry.",
                    self.call.name
                );
                Diagnostic::error("Cannot override provider configuration", detail).at(passed.span)
            } else {
                continue;
            });
        }
    }

    fn check_passed_providers(&self, module: &Module, diagnostics: &mut Diagnostics) {
        let call = self.call;
        for (inner, outer) in call.providers.iter().flatten() {
            let wanted = module.provider_for(&inner.name);
            let given = self.caller.provider_for(&outer.name);
            let required = module.required_providers.get(&inner.name);
            let is_declared = module.provider_block(&inner.name, inner.alias.as_deref()).is_some()
                || required.is_some_and(|required| {
                    inner.alias.iter().all(|alias| required.configuration_aliases.contains(alias))
                });
            if wanted != given {
                let detail = format!(
                    "{inner} means {wanted} in module.{}, but {outer} here is {given}. Give both \
                     the same source in required_providers.",
                    call.name
                );
                diagnostics
                    .push(Diagnostic::error("Provider type mismatch", detail).at(outer.span));
            } else if !is_declared {
                let detail = format!(
                    "module.{} does not declare {inner}. Add it to that module's \
                     required_providers.",
                    call.name
                );
                let warning = Diagnostic::warning("Reference to undefined provider", detail);
                diagnostics.push(warning.at(inner.span));
            }
        }
        for (name, required) in &module.required_providers {
            for alias in &required.configuration_aliases {
                if !is_configured(module, Some(call), name, alias) {
                    let detail = format!(
                        "module.{} needs a configuration named {name}.{alias}. Pass one, as in \
                         providers = {{ {name}.{alias} = {name} }}.",
                        call.name
                    );
                    let error =
                        Diagnostic::error("Missing required provider configuration", detail);
                    diagnostics.push(error.at(call.span));
                }
            }
        }
    }
}

fn is_configured(module: &Module, call: Option<&ModuleCall>, name: &str, alias: &str) -> bool {
    module.provider_block(name, Some(alias)).is_some()
        || call.is_some_and(|call| call.passed_provider(name, Some(alias)).is_some())
}

/// Every provider configuration that `module` names.
pub(super) fn provider_refs(module: &Module) -> impl Iterator<Item = &ProviderRef> {
    let passed = module.calls.values().flat_map(|call| call.providers.iter().flatten());
    (module.resources.values().map(|block| &block.provider))
        .chain(module.imports.iter().filter_map(|import| import.provider.as_ref()))
        .chain(passed.map(|(_, outer)| outer))
}

/// A default configuration always exists. One with an alias must be declared or passed in.
pub(super) fn check_aliases(
    module: &Module,
    call: Option<&ModuleCall>,
    diagnostics: &mut Diagnostics,
) {
    for provider in provider_refs(module) {
        let ProviderRef { name, alias: Some(alias), span } = provider else { continue };
        let required = module.required_providers.get(name);
        let expected = required.map_or(&[][..], |required| &required.configuration_aliases);
        // The call has its own error for an alias that it should have passed.
        if is_configured(module, call, name, alias) || call.is_some() && expected.contains(alias) {
            continue;
        }
        let blocks = module.providers.iter().filter(|block| block.name == *name);
        let known = blocks.filter_map(|block| block.alias.as_ref()).chain(expected);
        let hint = suggest(alias, known.filter(|known| *known != alias).map(|it| it.as_str()));
        let detail = format!(
            "There is no configuration named {provider} in this module. Add a provider block with \
             that alias, or pass one from the calling module.{hint}"
        );
        diagnostics.push(Diagnostic::error("Provider configuration not present", detail).at(*span));
    }
}

pub(super) fn check_root(module: &Module, diagnostics: &mut Diagnostics) {
    for output in module.outputs.values().filter(|output| output.ephemeral) {
        let detail = "The root module's outputs are kept in the state, so none can be ephemeral.";
        diagnostics.push(Diagnostic::error("Ephemeral output not allowed", detail).at(output.span));
    }
    for import in module.imports.iter().filter(|import| import.to.module.is_empty()) {
        let Some(block) = module.resources.get(&import.to.resource) else { continue };
        let differs =
            |given: &&ProviderRef| !block.provider.is(&given.name, given.alias.as_deref());
        if let Some(given) = import.provider.as_ref().filter(differs) {
            let detail = format!(
                "{} uses {}, and is imported with that. Remove this argument.",
                block.resource, block.provider
            );
            let error = Diagnostic::error("Invalid import provider argument", detail);
            diagnostics.push(error.at(given.span));
        }
    }
}

pub(super) fn check_removed(config: &Config, diagnostics: &mut Diagnostics) {
    for removed in &config.module.removed {
        let inner = config.descendant(&removed.from.module().path());
        let is_declared = inner.is_some_and(|inner| match &removed.from {
            Target::Module(_) => true,
            Target::Resource(instance) => inner.module.resources.contains_key(&instance.resource),
        });
        if is_declared {
            let detail = format!(
                "{} is still in the configuration. Delete its block, or this one.",
                removed.from
            );
            let error = Diagnostic::error("Removed object still exists", detail);
            diagnostics.push(error.at(removed.span));
        }
    }
}
