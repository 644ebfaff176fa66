//! Write a Wardian provider in Rust.
//!
//! A resource is a struct that derives [`Schema`](macro@Schema) and implements [`Resource`]. A
//! [`Provider`] lists its resources, and [`export!`] makes it a component. The SDK does the
//! validating and planning that the schema implies. `examples/provider-notes` is a whole provider.

// Lets the derive macro's paths work in this crate's tests.
extern crate self as wardian_sdk;

mod catalog;
pub mod clock;
mod component;
mod data;
mod describe;
mod draft;
pub mod env;
pub mod exec;
pub mod files;
mod host;
pub mod http;
mod planning;
mod problem;
pub mod random;
mod schema;
#[cfg(not(target_family = "wasm"))]
pub mod testing;
#[cfg(test)]
mod tests;
mod traits;
pub mod validators;
mod value;

pub use catalog::Catalog;
pub use data::{Data, Dynamic};
pub use draft::{AnyAttribute, Attribute, Draft, Plan};
pub use host::{Failure, FailureKind, Level, log, stopping};
pub use problem::{Problem, Result, Step};
pub use schema::Schema;
pub use traits::{Context, DataSource, Ephemeral, Function, Presence, Provider, Resource, Stored};
pub use value::{Refinements, Value};

/// Derives a schema from a struct. Doc comments become descriptions.
///
/// A field is a required argument, or an optional one if its type is an `Option`. Types are
/// `String`, `bool`, integers, `f64`, `Vec`, `BTreeSet`, `BTreeMap<String, _>`, [`Dynamic`] and
/// other derived structs. Each field also gets an [`Attribute`] constant: `Note::NAME` for `name`.
///
/// | In `#[wardian(...)]` | Meaning |
/// |---|---|
/// | `computed` | The provider sets it. With `optional`, only if the user does not. |
/// | `stable` | A computed attribute that an update leaves as it is. |
/// | `default = EXPR` | Optional, with this value when unset. |
/// | `replace` | A change replaces the object. |
/// | `replace_if = FN` | The same, when `FN(prior: &Value, planned: &Value)` says so. |
/// | `validate = FN` | Checks a known value that is not null. See [`validators`]. |
/// | `sensitive` | Hidden in output. |
/// | `echoes` | A computed value that may repeat the arguments. Hidden in output if any of them is. |
/// | `write_only` | Seen by `create` and `update`, and kept out of plans and state. |
/// | `identity` | Part of the resource's identity, by which it can be imported. |
/// | `block` | Written as nested blocks. Takes `min_items = N` and `max_items = N`. |
/// | `nested` | An attribute whose objects have options of their own. |
/// | `required`, `optional` | Overrides what the type implies. |
/// | `deprecated` | Warns when set, quoting the description. It can also go on the struct. |
/// | `rename = "NAME"` | The name in configuration. |
/// | `variadic` | The last parameter of a [`Function`], a `Vec`, takes all further arguments. |
/// | `skip` | Not in the schema. It starts as its `Default`. |
pub use wardian_sdk_derive::Schema;

/// The host's functions. Outside WebAssembly there is no host, and `testing` stands in for it.
mod sys {
    #[cfg(target_family = "wasm")]
    pub use wasip2::{clocks::wall_clock::now, random::random::get_random_bytes};

    #[cfg(target_family = "wasm")]
    pub use crate::bindings::wardian::provider::{files, host};
    #[cfg(not(target_family = "wasm"))]
    pub use crate::testing::pretend::{files, get_random_bytes, host, now};
}

/// What generated code refers to.
#[doc(hidden)]
pub mod derive {
    pub use crate::component::Component;
    pub use crate::schema::{Block, Field, Nested, default, validate};
}

#[doc(hidden)]
#[allow(unsafe_code, clippy::undocumented_unsafe_blocks, clippy::too_many_arguments)]
pub mod bindings {
    wit_bindgen::generate!({
        path: "wit",
        pub_export_macro: true,
        export_macro_name: "export_component",
        default_bindings_module: "wardian_sdk::bindings",
    });
}

/// Makes a [`Provider`] the component's export. Use it once, in a `cdylib` crate.
#[macro_export]
macro_rules! export {
    ($provider:ty) => {
        const _: () = {
            type Component = $crate::derive::Component<$provider>;
            #[cfg(target_family = "wasm")]
            $crate::bindings::export_component!(Component);
            // Elsewhere nothing is exported, and the provider would look like dead code.
            #[cfg(not(target_family = "wasm"))]
            let _ = Component::description;
        };
    };
}
