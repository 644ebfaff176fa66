//! One module for each command, with its `Args` and its `run`.

pub mod access;
pub mod apply;
pub mod console;
pub mod fmt;
pub mod force_unlock;
pub mod grant;
pub mod graph;
pub mod import;
pub mod init;
pub mod key;
pub mod login;
pub mod output;
pub mod plan;
pub mod providers;
pub mod publish;
pub mod show;
pub mod state;
pub mod taint;
pub mod test;
pub mod trust;
pub mod validate;
pub mod version;
pub mod workspace;
