//! Which provider configuration serves a block.

use std::sync::Arc;

use wardian_addr::{ConfigResource, ModulePath, ProviderAddr, ProviderConfigAddr};
use wardian_lang::{ProviderBlock, ProviderRef};
use wardian_syntax::{Diagnostic, Span};
use wardian_value::Value;

use super::declare::Declarer;
use super::{Kind, LoadedPlugin, ModuleId, ProviderNode, ROOT, Template};
use crate::builtin::Builtin;
use crate::graph::NodeId;

impl Declarer<'_, '_> {
    pub(super) fn provider_blocks(&mut self, module: ModuleId) {
        let config = self.all.modules[module].config;
        // These may be needed for their functions alone.
        for required in config.module.required_providers.values() {
            self.load(&required.source, Some(required.span));
        }
        for block in &config.module.providers {
            let provider = config.module.provider_for(&block.name);
            let addr = ProviderConfigAddr {
                module: config.path.clone(),
                provider,
                alias: block.alias.clone(),
            };
            if self.passed(module, &addr).is_none() {
                self.provider_node(module, addr, Some(block), Some(block.span));
            }
        }
    }

    /// Follows `providers` arguments and inheritance up to a configuration.
    pub(super) fn provider_for(
        &mut self,
        module: ModuleId,
        wanted: &ProviderRef,
    ) -> Option<NodeId> {
        let config = self.all.modules[module].config;
        let provider = config.module.provider_for(&wanted.name);
        let addr = ProviderConfigAddr {
            module: config.path.clone(),
            provider,
            alias: wanted.alias.clone(),
        };
        self.resolve(module, addr, wanted)
    }

    fn resolve(
        &mut self,
        module: ModuleId,
        addr: ProviderConfigAddr,
        wanted: &ProviderRef,
    ) -> Option<NodeId> {
        if let Some(&node) = self.all.provider_nodes.get(&addr) {
            return Some(node);
        }
        if let Some((parent, given)) = self.passed(module, &addr) {
            return self.provider_for(parent, &given);
        }
        // A module that expects aliases from a caller can still be validated on its own.
        let is_expected = |alias| {
            let mut required = self.context.config.module.required_providers.values();
            required
                .any(|it| it.source == addr.provider && it.configuration_aliases.contains(alias))
        };
        match (self.all.modules[module].caller, &addr.alias) {
            (Some((parent, _)), None) => {
                let module = self.all.modules[parent].config.path.clone();
                self.resolve(parent, ProviderConfigAddr { module, ..addr }, wanted)
            }
            (None, alias) if alias.as_ref().is_none_or(is_expected) => {
                self.provider_node(ROOT, addr, None, Some(wanted.span))
            }
            _ => {
                self.load(&addr.provider, Some(wanted.span))?;
                let detail = format!(
                    "There is no configuration {addr}. Add a provider block with that alias, or \
                     pass one in the `providers` argument of the module call."
                );
                self.refuse(
                    Diagnostic::error("Missing provider configuration", detail).at(wanted.span),
                )
            }
        }
    }

    /// What the module's caller passes for this configuration.
    fn passed(
        &self,
        module: ModuleId,
        addr: &ProviderConfigAddr,
    ) -> Option<(ModuleId, ProviderRef)> {
        let own = &self.all.modules[module];
        let (parent, call) = own.caller?;
        let (_, given) = call.providers.as_ref()?.iter().find(|(inner, _)| {
            inner.alias == addr.alias
                && own.config.module.provider_for(&inner.name) == addr.provider
        })?;
        Some((parent, given.clone()))
    }

    /// What the module says about itself to a provider that asks. Other providers ignore it.
    pub(super) fn provider_meta(&mut self, module: ModuleId, provider: NodeId) -> Option<Value> {
        let Kind::Provider(owner) = &self.all.nodes[provider].kind else { return None };
        let (schema, source) =
            (owner.loaded.schema.meta.as_ref()?, &self.all.modules[module].config.module);
        let (_, block) = (source.provider_metas.iter())
            .find(|(name, _)| source.provider_for(name) == owner.addr.provider)?;
        let evaluate = || {
            let template = Template::compile(&block.body, block.span, schema, self.found);
            template.constant().map_err(|errors| self.found.extend(errors)).ok()
        };
        self.metas.entry((module, provider)).or_insert_with(evaluate).clone()
    }

    /// The configuration that made an object whose block has gone.
    pub(super) fn stored_provider(
        &mut self,
        block: &ConfigResource,
        addr: &ProviderConfigAddr,
    ) -> Option<NodeId> {
        if let Some(&node) = self.all.provider_nodes.get(addr) {
            return Some(node);
        }
        if addr.module == ModulePath::root() && addr.alias.is_none() {
            return self.provider_node(ROOT, addr.clone(), None, None);
        }
        let detail = format!(
            "The state still has {block}, which was made with {addr}. Put that provider block \
             back until the object is destroyed, or drop the object with `wardian state rm`."
        );
        self.refuse(Diagnostic::error("Provider configuration not present", detail))
    }

    fn provider_node(
        &mut self,
        module: ModuleId,
        addr: ProviderConfigAddr,
        block: Option<&ProviderBlock>,
        needed_at: Option<Span>,
    ) -> Option<NodeId> {
        let loaded = self.load(&addr.provider, needed_at)?;
        let schema = &loaded.schema.provider;
        let template = match block {
            Some(block) => Template::compile_partial(&block.body, block.span, schema, self.found),
            None => Template::empty(schema),
        };
        let provider = ProviderNode { addr: Arc::new(addr.clone()), loaded, template };
        let node = self.add(module, Kind::Provider(Box::new(provider)));
        self.all.provider_nodes.insert(addr, node);
        Some(node)
    }

    fn load(&mut self, provider: &ProviderAddr, needed_at: Option<Span>) -> Option<LoadedPlugin> {
        if let Some(known) = self.all.plugins.get(provider) {
            return known.clone();
        }
        let plugin = if provider.is_terraform() {
            Ok(Builtin::plugin())
        } else {
            self.context.plugins.plugin(provider)
        };
        let loaded = plugin.and_then(|plugin| match plugin.schema() {
            Ok(schema) => Ok(LoadedPlugin { plugin, schema }),
            Err(problem) => Err(Diagnostic::error(problem.summary, problem.detail)),
        });
        let loaded = loaded.map_or_else(
            |error| self.refuse(Diagnostic { span: error.span.or(needed_at), ..error }),
            Some,
        );
        self.all.plugins.insert(provider.clone(), loaded.clone());
        loaded
    }
}
