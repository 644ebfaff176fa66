//! Stands in for `hashicorp/local`.
//!
//! It requests nothing: each call runs with the rights of the module that it is made for.

mod command;
mod file;

use wardian_sdk::files::{self, Entry};
use wardian_sdk::{Catalog, Function, Problem, Provider, Result, Schema};

#[derive(Schema)]
pub struct Local;

impl Provider for Local {
    fn describe(catalog: &mut Catalog<Self>) {
        catalog
            .resource::<file::File>()
            .resource::<file::SensitiveFile>()
            .data_source::<file::FileData>()
            .data_source::<file::SensitiveFileData>()
            .data_source::<command::LocalCommand>()
            .ephemeral::<command::LocalCommand>()
            .function::<DirExists>();
    }
}

wardian_sdk::export!(Local);

/// Says whether there is a directory at a path.
///
/// Anything else at that path is an error. A leading `~` is not expanded.
#[derive(Schema)]
struct DirExists {
    /// The path, relative to the root module unless absolute.
    path: String,
}

impl Function for DirExists {
    type Output = bool;
    const FUNCTION_NAME: &str = "direxists";

    fn call(self) -> Result<bool> {
        match files::inspect(if self.path.is_empty() { "." } else { &self.path })? {
            None => Ok(false),
            Some(Entry::Directory) => Ok(true),
            Some(_) => {
                Err(Problem::invalid("names something that is not a directory").at(Self::PATH))
            }
        }
    }
}
