//! What a test file declares.

mod decode;
mod mocks;

use std::collections::BTreeMap;

use wardian_addr::{Mode, ResourceInstance, Target};
use wardian_lang::{Condition, Config, ModuleCall, ProviderBlock, ProviderRef, Variable};
use wardian_plan::PlanMode;
use wardian_syntax::{Expr, Span};
use wardian_value::Str;

pub struct TestFile {
    /// Relative to the root module.
    pub path: String,
    pub span: Span,
    /// `variable` blocks.
    pub declared: BTreeMap<Str, Variable>,
    pub variables: BTreeMap<Str, Expr>,
    pub providers: Vec<TestProvider>,
    pub overrides: Vec<Override>,
    pub runs: Vec<Run>,
}

pub struct Run {
    pub name: Str,
    pub applies: bool,
    pub options: Options,
    pub variables: BTreeMap<Str, Expr>,
    pub call: Option<ModuleCall>,
    /// What `call` leads to, once the suite has loaded it.
    pub config: Option<Config>,
    pub state_key: Option<String>,
    /// Each is a name in the module, and the file's block that it stands for.
    pub providers: Option<Vec<(ProviderRef, ProviderRef)>>,
    pub overrides: Vec<Override>,
    pub asserts: Vec<Condition>,
    /// Addresses, as diagnostics spell them.
    pub expected_failures: Vec<(String, Span)>,
    pub span: Span,
}

#[derive(Default)]
pub struct Options {
    pub mode: PlanMode,
    pub skip_refresh: bool,
    pub replace: Vec<ResourceInstance>,
    pub targets: Vec<Target>,
}

pub struct TestProvider {
    pub block: ProviderBlock,
    pub mock: Option<Mock>,
}

#[derive(Default)]
pub struct Mock {
    pub timing: Option<Timing>,
    pub defaults: BTreeMap<(Mode, Str), Values>,
    pub overrides: Vec<Override>,
}

pub struct Override {
    pub target: Target,
    pub values: Values,
}

/// The attributes or outputs that a block gives.
pub struct Values {
    pub expr: Option<Expr>,
    pub timing: Option<Timing>,
    pub span: Span,
}

/// When the made-up attributes of a new object become known.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Timing {
    Plan,
    Apply,
}

impl TestFile {
    pub fn provider(&self, wanted: &ProviderRef) -> Option<&TestProvider> {
        self.providers.iter().find(|it| wanted.is(&it.block.name, it.block.alias.as_deref()))
    }
}
