//! The interface of a provider: its manifest, without the descriptions.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Not;

use serde::{Deserialize, Serialize};
use wardian_grants::Capabilities;
use wardian_value::Type;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Provider {
    pub capabilities: Capabilities,
    pub schema: Schema,
    /// As `TYPE.PATH`. A path covers what is nested in it.
    pub forces_replacement: BTreeSet<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Schema {
    pub provider: Versioned,
    pub resource_schemas: BTreeMap<String, Versioned>,
    pub data_source_schemas: BTreeMap<String, Versioned>,
    pub ephemeral_resource_schemas: BTreeMap<String, Versioned>,
    pub functions: BTreeMap<String, Function>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Versioned {
    pub version: u64,
    pub block: Block,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Block {
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub attributes: BTreeMap<String, Attribute>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub block_types: BTreeMap<String, NestedBlock>,
    #[serde(skip_serializing_if = "Not::not")]
    pub deprecated: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Attribute {
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub ty: Option<Type>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nested_type: Option<Box<NestedType>>,
    #[serde(skip_serializing_if = "Not::not")]
    pub required: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub optional: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub computed: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub sensitive: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub write_only: bool,
    #[serde(skip_serializing_if = "Not::not")]
    pub deprecated: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct NestedType {
    pub nesting_mode: String,
    pub attributes: BTreeMap<String, Attribute>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct NestedBlock {
    pub nesting_mode: String,
    pub block: Block,
    pub min_items: u64,
    /// Zero for no limit.
    pub max_items: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Function {
    pub return_type: Type,
    #[serde(default)]
    pub parameters: Vec<Parameter>,
    pub variadic_parameter: Option<Parameter>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parameter {
    #[serde(rename = "type")]
    pub ty: Type,
    #[serde(default)]
    pub is_nullable: bool,
}
