//! A scope with names of its own, and the functions of another.

use wardian_functions::{CallError, Host};
use wardian_lang::Scope;
use wardian_syntax::{Diagnostic, Sources, Traversal};
use wardian_value::Value;

/// A value, and how many steps of the traversal led to it.
pub type Resolved = Result<(Value, usize), Diagnostic>;

pub fn overlay(base: &dyn Scope, resolve: impl Fn(&Traversal) -> Resolved) -> impl Scope {
    Overlay { base, resolve }
}

struct Overlay<'a, Resolve> {
    base: &'a dyn Scope,
    resolve: Resolve,
}

impl<Resolve: Fn(&Traversal) -> Resolved> Scope for Overlay<'_, Resolve> {
    fn resolve(&self, traversal: &Traversal) -> Resolved {
        (self.resolve)(traversal)
    }

    fn host(&self) -> &dyn Host {
        self.base.host()
    }

    fn sources(&self) -> &Sources {
        self.base.sources()
    }

    fn call_provider(
        &self,
        provider: &str,
        name: &str,
        args: &[Value],
    ) -> Result<Value, CallError> {
        self.base.call_provider(provider, name, args)
    }
}
