//! Manages objects in any JSON API. `docs/rest.md` is its manual.

mod api;
mod document;
mod list;
mod lookup;
mod object;
mod path;
mod waiting;

wardian_sdk::export!(api::Api);
