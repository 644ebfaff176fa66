//! What a provider says about its own configuration, resources and functions.

use std::collections::BTreeMap;

use wardian_addr::Mode;
use wardian_value::{Fields, Str, Type};

use crate::Types;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ProviderSchema {
    pub provider: Block,
    /// What a module may say about itself in a `provider_meta` block.
    pub meta: Option<Block>,
    pub resources: Types,
    pub data_sources: Types,
    pub ephemeral_resources: Types,
    pub functions: BTreeMap<Str, FunctionSchema>,
}

impl ProviderSchema {
    pub fn types(&self, mode: Mode) -> &Types {
        match mode {
            Mode::Managed => &self.resources,
            Mode::Data => &self.data_sources,
            Mode::Ephemeral => &self.ephemeral_resources,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ResourceSchema {
    pub version: u64,
    pub block: Block,
    pub identity: Option<IdentitySchema>,
    /// A create whose outcome is unknown can be run again without making a second object.
    pub repeatable_create: bool,
    /// The object exists only in the state, so there is nothing to read.
    pub state_only: bool,
    /// The provider wants to see planned deletions.
    pub plans_deletion: bool,
    /// The provider wants to upgrade stored objects even when their schema version is current.
    pub always_upgrades: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct IdentitySchema {
    pub version: u64,
    pub attributes: Fields<IdentityAttribute>,
}

impl IdentitySchema {
    pub fn ty(&self) -> Type {
        self.attributes.map(|_, attribute| attribute.ty.clone()).into()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct IdentityAttribute {
    pub ty: Type,
    pub required_for_import: bool,
    pub description: String,
}

/// Attributes and nested blocks, in the order of the object type that they imply.
#[derive(Clone, Debug, PartialEq)]
pub struct Block {
    fields: Fields<Field>,
    ty: Type,
    pub(crate) has_sensitive: bool,
    pub(crate) has_write_only: bool,
    pub description: String,
    pub deprecated: bool,
}

impl Block {
    pub fn new(fields: impl IntoIterator<Item = (Str, Field)>) -> Self {
        let fields: Fields<Field> = fields.into_iter().collect();
        let ty = Type::from(fields.map(|_, field| field.ty()));
        let attributes = || fields.values().iter().filter_map(Field::as_attribute);
        let inner = || fields.values().iter().filter_map(Field::nested).map(|(_, block)| block);
        Self {
            has_sensitive: attributes().any(|a| a.sensitive) || inner().any(|b| b.has_sensitive),
            has_write_only: attributes().any(|a| a.write_only) || inner().any(|b| b.has_write_only),
            fields,
            ty,
            description: String::new(),
            deprecated: false,
        }
    }

    /// A block with no nested blocks.
    pub fn of_attributes<'a>(attributes: impl IntoIterator<Item = (&'a str, Attribute)>) -> Self {
        Self::new(attributes.into_iter().map(|(name, it)| (name.into(), Field::Attribute(it))))
    }

    pub fn fields(&self) -> &Fields<Field> {
        &self.fields
    }

    /// The type of this block's values, which shares its keys with [`fields`](Self::fields).
    pub fn ty(&self) -> &Type {
        &self.ty
    }
}

impl Default for Block {
    fn default() -> Self {
        Self::new([])
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Field {
    Attribute(Attribute),
    Block(NestedBlock),
}

impl Field {
    pub fn ty(&self) -> Type {
        match self {
            Self::Attribute(attribute) => attribute.ty.clone(),
            Self::Block(nested) => nested.nesting.wrap_blocks(nested.block.ty()),
        }
    }

    /// The schema of the objects inside, for a nested block or a nested attribute.
    pub fn nested(&self) -> Option<(Nesting, &Block)> {
        match self {
            Self::Attribute(attribute) => attribute.nested.as_ref().map(|n| (n.nesting, &n.block)),
            Self::Block(nested) => Some((nested.nesting, &nested.block)),
        }
    }

    pub fn as_attribute(&self) -> Option<&Attribute> {
        match self {
            Self::Attribute(attribute) => Some(attribute),
            Self::Block(_) => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Attribute {
    /// With `nested`, this is the type that it implies.
    pub ty: Type,
    pub nested: Option<NestedType>,
    pub required: bool,
    pub optional: bool,
    pub computed: bool,
    pub sensitive: bool,
    pub write_only: bool,
    /// May repeat the arguments, so it is hidden from display whenever any of them is.
    pub echoes: bool,
    pub deprecated: bool,
    /// Any change replaces the object. The plan's answer decides; this is for docs and diffs.
    pub forces_replacement: bool,
    pub description: String,
}

impl Attribute {
    /// An attribute with no flag set.
    pub fn new(ty: Type) -> Self {
        Self {
            ty,
            nested: None,
            required: false,
            optional: false,
            computed: false,
            sensitive: false,
            write_only: false,
            echoes: false,
            deprecated: false,
            forces_replacement: false,
            description: String::new(),
        }
    }

    pub fn required(ty: Type) -> Self {
        Self { required: true, ..Self::new(ty) }
    }

    pub fn optional(ty: Type) -> Self {
        Self { optional: true, ..Self::new(ty) }
    }

    pub fn computed(ty: Type) -> Self {
        Self { computed: true, ..Self::new(ty) }
    }

    pub fn nested(nested: NestedType) -> Self {
        let ty = nested.nesting.wrap(nested.block.ty());
        Self { nested: Some(nested), ..Self::new(ty) }
    }
}

/// An attribute whose objects have a schema of their own. Its block holds only attributes.
#[derive(Clone, Debug, PartialEq)]
pub struct NestedType {
    pub nesting: Nesting,
    pub block: Block,
}

#[derive(Clone, Debug, PartialEq)]
pub struct NestedBlock {
    pub nesting: Nesting,
    pub block: Block,
    pub min_items: u64,
    /// Zero for no limit.
    pub max_items: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nesting {
    Single,
    /// Like `Single`, but an absent block is an object of nulls.
    Group,
    List,
    Set,
    Map,
}

impl Nesting {
    fn wrap(self, object: &Type) -> Type {
        match self {
            Self::Single | Self::Group => object.clone(),
            Self::List => Type::list(object.clone()),
            Self::Set => Type::set(object.clone()),
            Self::Map => Type::map(object.clone()),
        }
    }

    /// Blocks with a dynamic attribute can differ in type, so they form a tuple or an object.
    pub(crate) fn wrap_blocks(self, object: &Type) -> Type {
        match self {
            Self::List | Self::Map if object.has_dynamic() => Type::Dynamic,
            _ => self.wrap(object),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct FunctionSchema {
    pub parameters: Vec<Parameter>,
    pub variadic: Option<Parameter>,
    pub returns: Type,
    pub summary: String,
    pub description: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    pub name: Str,
    pub ty: Type,
    pub nullable: bool,
    pub description: String,
}
