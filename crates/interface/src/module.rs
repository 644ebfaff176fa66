//! The interface of one directory of configuration.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::Not;

use serde::{Deserialize, Serialize};
use wardian_addr::{Mode, ProviderAddr, Target};
use wardian_lang::{self as lang, Repetition};
use wardian_package::{Digest, PackageAddr};
use wardian_syntax::{Expr, ExprKind};
use wardian_value::Value;

use crate::shape::default_text;
use crate::{Shape, descend};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Module {
    /// Whether callers are meant to name it, and not only the package's other modules.
    pub public: bool,
    pub variables: BTreeMap<String, Variable>,
    pub outputs: BTreeMap<String, Output>,
    /// What has a place in the state: `TYPE.NAME` for a managed resource, or `module.NAME`.
    pub blocks: BTreeMap<String, Block>,
    pub providers: BTreeMap<ProviderAddr, Requirement>,
    /// Each `from` and `to`.
    pub moved: BTreeSet<(Target, Target)>,
    pub removed: BTreeSet<Target>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Variable {
    #[serde(rename = "type")]
    pub shape: Shape,
    /// JSON, or its digest when it is secret or long. A required variable has none.
    pub default: Option<String>,
    pub nullable: bool,
    pub validations: usize,
    #[serde(flatten)]
    pub traits: Traits,
}

pub type Output = Traits;

/// What variables and outputs have in common.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Traits {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(skip_serializing_if = "Not::not")]
    pub sensitive: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub ephemeral: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deprecated: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Block {
    pub instances: Instances,
    /// `None` for a resource.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub calls: Option<Callee>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Instances {
    Single,
    /// A `count` that is plainly 0 or 1.
    Switched,
    Count,
    ForEach,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Callee {
    /// A directory of the same package.
    Local(String),
    /// What a source outside the package holds is not known. A source can hold a password, so only
    /// its digest is kept, and its address if it is in a registry.
    External { source: Digest, version: Option<String>, package: Option<PackageAddr> },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Requirement {
    pub versions: BTreeSet<String>,
    /// The configurations that a caller must pass, as `NAME.ALIAS`.
    pub aliases: BTreeSet<String>,
}

impl Module {
    pub(crate) fn of(directory: &str, public: bool, module: &lang::Module) -> Self {
        let variables = module.variables.values().map(|it| (it.name.to_string(), Variable::of(it)));
        let outputs = module.outputs.values().map(|output| {
            let lang::Output { sensitive, ephemeral, .. } = *output;
            let (description, deprecated) = (output.description.clone(), output.deprecated.clone());
            (output.name.to_string(), Traits { description, sensitive, ephemeral, deprecated })
        });
        let managed = module.resources.values().filter(|it| it.resource.mode() == Mode::Managed);
        let resources = managed.map(|block| {
            let instances = Instances::of(&block.repetition);
            (block.resource.to_string(), Block { instances, calls: None })
        });
        let calls = module.calls.values().map(|call| {
            let (instances, callee) =
                (Instances::of(&call.repetition), Callee::of(directory, call));
            (format!("module.{}", call.name), Block { instances, calls: Some(callee) })
        });
        Self {
            public,
            variables: variables.collect(),
            outputs: outputs.collect(),
            blocks: resources.chain(calls).collect(),
            providers: requirements(module),
            moved: module.moved.iter().map(|it| (it.from.clone(), it.to.clone())).collect(),
            removed: module.removed.iter().map(|it| it.from.clone()).collect(),
        }
    }

    /// The directory of each call within the package.
    pub fn local_calls(&self) -> impl Iterator<Item = &str> {
        self.blocks.values().filter_map(Block::directory)
    }
}

fn requirements(module: &lang::Module) -> BTreeMap<ProviderAddr, Requirement> {
    let mut all = BTreeMap::<_, Requirement>::new();
    for required in module.required_providers.values() {
        let entry = all.entry(required.source.clone()).or_default();
        entry.versions.extend(required.version.clone());
        let aliases = required.configuration_aliases.iter();
        entry.aliases.extend(aliases.map(|alias| format!("{}.{alias}", required.name)));
    }
    let configured = module.providers.iter().map(|block| (&block.name, block.version.clone()));
    let used = module.resources.values().map(|block| (&block.provider.name, None));
    for (name, version) in configured.chain(used) {
        all.entry(module.provider_for(name)).or_default().versions.extend(version);
    }
    all.retain(|provider, _| !provider.is_terraform());
    all
}

impl Variable {
    fn of(variable: &lang::Variable) -> Self {
        let is_secret = variable.is_secret();
        Self {
            shape: Shape::of(&variable.constraint, is_secret),
            default: variable.default.as_ref().map(|value| default_text(value, is_secret)),
            nullable: variable.nullable,
            validations: variable.validations.len(),
            traits: Traits {
                description: variable.description.clone(),
                sensitive: variable.sensitive,
                ephemeral: variable.ephemeral,
                deprecated: variable.deprecated.clone(),
            },
        }
    }
}

impl Block {
    /// The directory that this calls, if it is one of the package's.
    pub fn directory(&self) -> Option<&str> {
        match &self.calls {
            Some(Callee::Local(directory)) => Some(directory),
            _ => None,
        }
    }
}

impl Callee {
    fn of(directory: &str, call: &lang::ModuleCall) -> Self {
        match call.is_local().then(|| descend(directory, &call.source)).flatten() {
            Some(target) => Self::Local(target),
            None => Self::External {
                source: Digest::of(&call.source),
                package: registry_address(&call.source),
                version: call.version.clone(),
            },
        }
    }
}

fn registry_address(source: &str) -> Option<PackageAddr> {
    let address = source.split("//").next()?;
    let host = if address.matches('/').count() == 2 { "registry.opentofu.org/" } else { "" };
    format!("{host}{address}").parse().ok()
}

impl Instances {
    fn of(repetition: &Repetition) -> Self {
        match repetition {
            Repetition::Single | Repetition::Enabled(_) => Self::Single,
            Repetition::Count(count) if is_zero_or_one(count) => Self::Switched,
            Repetition::Count(_) => Self::Count,
            Repetition::ForEach(_) => Self::ForEach,
        }
    }
}

impl fmt::Display for Instances {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Single => "one instance",
            Self::Switched | Self::Count => "count",
            Self::ForEach => "for_each",
        })
    }
}

fn is_zero_or_one(count: &Expr) -> bool {
    match count.kind() {
        ExprKind::Literal(value) => [0_i64, 1].map(Value::number).contains(value),
        ExprKind::Group(inner) => is_zero_or_one(inner),
        ExprKind::JsonString(text) => text.template().is_ok_and(is_zero_or_one),
        ExprKind::Conditional(branches, otherwise) => {
            branches.iter().map(|branch| &branch.result).chain([otherwise]).all(is_zero_or_one)
        }
        _ => false,
    }
}
