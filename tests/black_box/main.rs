//! Tests through the real binaries, with a module for each topic.

mod commands;
mod configuration;
mod scenarios;
mod state_safety;
mod supply_chain;
mod time_provider;
mod tls_provider;
