//! One module for each command, with its `Args` and its `run`.

pub mod access;
pub mod apply;
pub mod approve;
pub mod bump;
pub mod cache;
pub mod completions;
pub mod console;
pub mod copy;
pub mod countersign;
pub mod diff;
pub mod drift;
pub mod fmt;
pub mod force_unlock;
pub mod get;
pub mod grant;
pub mod graph;
pub mod history;
pub mod import;
pub mod init;
pub mod inventory;
pub mod key;
pub mod lifecycle;
pub mod login;
pub mod outdated;
pub mod output;
pub mod plan;
pub mod policy;
pub mod provider;
pub mod providers;
pub mod publish;
pub mod reconcile;
pub mod run;
pub mod sbom;
pub mod show;
pub mod state;
pub mod taint;
pub mod test;
pub mod tree;
pub mod trust;
pub mod validate;
pub mod vendor;
pub mod verify;
pub mod version;
pub mod workspace;

/// The status of `-detailed-exitcode` when a command has found something.
const CHANGES_PRESENT: u8 = 2;
