//! What a module declares. A `span` is the header of the block, unless its comment says otherwise.

use std::collections::BTreeMap;
use std::fmt;

use wardian_addr::{ProviderAddr, Resource, Target};
use wardian_syntax::{Attribute, Block, Body, Diagnostic, Expr, Span, Traversal};
use wardian_value::{Constraint, Path, Str, Value};

/// The configuration files of one directory, with its override files merged in.
#[derive(Clone, Debug, Default)]
pub struct Module {
    pub variables: BTreeMap<Str, Variable>,
    pub locals: BTreeMap<Str, Attribute>,
    pub outputs: BTreeMap<Str, Output>,
    pub resources: BTreeMap<Resource, ResourceBlock>,
    pub calls: BTreeMap<Str, ModuleCall>,
    pub providers: Vec<ProviderBlock>,
    pub required_providers: BTreeMap<Str, RequiredProvider>,
    /// Notes from the module to providers, by their local names.
    pub provider_metas: BTreeMap<Str, wardian_syntax::Block>,
    pub checks: BTreeMap<Str, CheckBlock>,
    pub moved: Vec<Moved>,
    pub removed: Vec<Removed>,
    pub imports: Vec<Import>,
    pub backend: Option<Backend>,
    /// The `encryption` block, then that of each override file. Only the root module's count.
    pub encryption: Vec<Block>,
    /// An error for each valid construct that Wardian does not run. Such a module can still be
    /// published, and installed for another client.
    pub unsupported: Vec<Diagnostic>,
}

impl Module {
    /// How many variables, locals and outputs each instance has.
    pub fn value_count(&self) -> usize {
        self.variables.len() + self.locals.len() + self.outputs.len()
    }

    /// The provider that `local_name` means in this module.
    pub fn provider_for(&self, local_name: &str) -> ProviderAddr {
        match self.required_providers.get(local_name) {
            Some(required) => required.source.clone(),
            None => implied_source(local_name),
        }
    }

    pub fn provider_block(&self, name: &str, alias: Option<&str>) -> Option<&ProviderBlock> {
        self.providers.iter().find(|block| block.name == name && block.alias.as_deref() == alias)
    }
}

pub(super) fn implied_source(local_name: &str) -> ProviderAddr {
    match local_name {
        "terraform" => ProviderAddr::terraform(),
        name => ProviderAddr::stock(name),
    }
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: Str,
    pub description: Option<String>,
    pub constraint: Constraint,
    /// Whether the block has a `type` argument.
    pub typed: bool,
    /// Already converted to the type.
    pub default: Option<Value>,
    pub sensitive: bool,
    pub ephemeral: bool,
    pub nullable: bool,
    pub deprecated: Option<String>,
    pub validations: Vec<Condition>,
    pub span: Span,
}

impl Variable {
    /// Whether a value of this variable must stay out of messages.
    pub fn is_secret(&self) -> bool {
        self.sensitive || self.ephemeral
    }
}

#[derive(Clone, Debug)]
pub struct Output {
    pub name: Str,
    pub description: Option<String>,
    pub value: Expr,
    pub constraint: Option<Constraint>,
    pub sensitive: bool,
    pub ephemeral: bool,
    pub deprecated: Option<String>,
    pub depends_on: Vec<Traversal>,
    pub preconditions: Vec<Condition>,
    pub span: Span,
}

/// A `validation`, `precondition`, `postcondition` or `assert` block.
#[derive(Clone, Debug)]
pub struct Condition {
    pub condition: Expr,
    pub message: Expr,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Repetition {
    Single,
    Count(Expr),
    ForEach(Expr),
    /// `lifecycle { enabled = … }`: one instance without a key, or none.
    Enabled(Expr),
}

impl Repetition {
    pub fn expr(&self) -> Option<&Expr> {
        match self {
            Self::Single => None,
            Self::Count(expr) | Self::ForEach(expr) | Self::Enabled(expr) => Some(expr),
        }
    }
}

/// A provider configuration by its name in one module, such as `aws.east`.
#[derive(Clone, Debug)]
pub struct ProviderRef {
    pub name: Str,
    pub alias: Option<Str>,
    /// The reference, or the header of the block that implies it.
    pub span: Span,
}

impl ProviderRef {
    pub fn is(&self, name: &str, alias: Option<&str>) -> bool {
        self.name == name && self.alias.as_deref() == alias
    }
}

impl fmt::Display for ProviderRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        self.alias.iter().try_for_each(|alias| write!(f, ".{alias}"))
    }
}

/// A `resource`, `data` or `ephemeral` block.
#[derive(Clone, Debug)]
pub struct ResourceBlock {
    pub resource: Resource,
    /// Without the meta-arguments.
    pub body: Body,
    pub repetition: Repetition,
    /// Explicit, or implied by the type's name.
    pub provider: ProviderRef,
    pub depends_on: Vec<Traversal>,
    pub lifecycle: Lifecycle,
    pub provisioners: Vec<Provisioner>,
    /// The `check` block that this data source is scoped to.
    pub check: Option<Str>,
    pub span: Span,
}

#[derive(Clone, Debug, Default)]
pub struct Lifecycle {
    pub create_before_destroy: Option<bool>,
    pub prevent_destroy: bool,
    pub ignore_changes: IgnoreChanges,
    /// References to managed resources, whose keys use only `count.index` and `each`.
    pub replace_triggered_by: Vec<Expr>,
    pub preconditions: Vec<Condition>,
    pub postconditions: Vec<Condition>,
}

#[derive(Clone, Debug, Default)]
pub enum IgnoreChanges {
    #[default]
    None,
    All,
    Paths(Vec<(Path, Span)>),
}

#[derive(Clone, Debug)]
pub struct Provisioner {
    pub kind: Str,
    /// Without `when`, `on_failure` and `connection`.
    pub body: Body,
    pub on_destroy: bool,
    pub continue_on_failure: bool,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct ModuleCall {
    pub name: Str,
    pub source: String,
    pub source_span: Span,
    pub version: Option<String>,
    pub version_span: Option<Span>,
    /// Present when `source` or `version` is not a literal. [`Module::parse`] then leaves both
    /// empty, and loading a [`super::Config`] fills them in.
    pub computed: Option<ComputedSource>,
    pub repetition: Repetition,
    pub arguments: Vec<Attribute>,
    /// Each is a name in the called module, and the caller's configuration that it stands for.
    pub providers: Option<Vec<(ProviderRef, ProviderRef)>>,
    pub depends_on: Vec<Traversal>,
    pub ignore_nested_deprecations: bool,
    pub span: Span,
}

impl ModuleCall {
    /// Whether the source is a directory next to the caller.
    pub fn is_local(&self) -> bool {
        ["./", "../", ".\\", "..\\"].iter().any(|prefix| self.source.starts_with(prefix))
    }

    /// The caller's configuration that the called module knows by this name.
    pub fn passed_provider(&self, name: &str, alias: Option<&str>) -> Option<&ProviderRef> {
        let mut passed = self.providers.iter().flatten();
        passed.find(|(inner, _)| inner.is(name, alias)).map(|(_, outer)| outer)
    }
}

#[derive(Clone, Debug)]
pub struct ComputedSource {
    pub source: Expr,
    pub version: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct ProviderBlock {
    pub name: Str,
    pub alias: Option<Str>,
    /// The old place for a version constraint.
    pub version: Option<String>,
    pub body: Body,
    /// An empty block gives way to a configuration that the caller passes under its name.
    pub is_empty: bool,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct RequiredProvider {
    pub name: Str,
    pub source: ProviderAddr,
    pub version: Option<String>,
    pub configuration_aliases: Vec<Str>,
    /// The entry's name.
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct CheckBlock {
    pub name: Str,
    pub asserts: Vec<Condition>,
    pub span: Span,
}

/// Both addresses are relative to the declaring module, and both are modules or both resources.
#[derive(Clone, Debug)]
pub struct Moved {
    pub from: Target,
    pub to: Target,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Removed {
    /// Relative to the declaring module, and without keys.
    pub from: Target,
    pub destroy: bool,
    pub provisioners: Vec<Provisioner>,
    pub span: Span,
}

/// Has exactly one of `id` and `identity`.
#[derive(Clone, Debug)]
pub struct Import {
    pub to: ImportTarget,
    pub id: Option<Expr>,
    pub identity: Option<Expr>,
    pub for_each: Option<Expr>,
    pub provider: Option<ProviderRef>,
    pub span: Span,
}

/// The address of a managed resource instance whose keys are still expressions.
#[derive(Clone, Debug)]
pub struct ImportTarget {
    pub module: Vec<(Str, Option<Expr>)>,
    pub resource: Resource,
    pub key: Option<Expr>,
    /// The address.
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Backend {
    /// `cloud` for a `cloud` block.
    pub kind: Str,
    pub body: Body,
    pub span: Span,
}
