//! What a test puts in the place of providers and modules.

use std::ops::Deref;
use std::sync::Arc;

use wardian_addr::{ModuleInstance, ProviderConfigAddr, ResourceInstance};
use wardian_provider::{Block, Provider, ResourceSchema};
use wardian_syntax::{Body, Diagnostics, Span};
use wardian_value::Value;

use crate::program::Template;

pub trait Doubles: Sync {
    fn setup(&self, provider: &ProviderConfigAddr) -> Option<&Setup>;

    /// Answers every call about this instance, in place of its provider.
    fn provider(
        &self,
        instance: &ResourceInstance,
        provider: &ProviderConfigAddr,
        schema: &Arc<ResourceSchema>,
    ) -> Option<Box<dyn Provider>>;

    /// The outputs, as an object, of a module instance that is to declare nothing else.
    fn module(&self, module: &ModuleInstance) -> Option<&Value>;
}

/// What takes the place of a `provider` block.
#[derive(Clone)]
pub enum Setup {
    Given(Value),
    /// The provider is not started, so each of its instances needs a double.
    Unconfigured,
}

/// The value of a block that is written outside any module.
pub fn evaluate_block(
    body: &Body,
    span: Span,
    schema: &Block,
    scope: &dyn wardian_lang::Scope,
) -> Result<Value, Diagnostics> {
    let mut found = Diagnostics::default();
    let template = Template::compile(body, span, schema, &mut found);
    if found.has_errors() { Err(found) } else { template.evaluate(scope, false) }
}

/// Whoever answers for an instance.
pub enum Responder<'a> {
    Real(&'a dyn Provider),
    Double(Box<dyn Provider>),
}

impl<'a> Deref for Responder<'a> {
    type Target = dyn Provider + 'a;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::Real(provider) => *provider,
            Self::Double(provider) => &**provider,
        }
    }
}
