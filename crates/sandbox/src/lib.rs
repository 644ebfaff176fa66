//! Runs a WebAssembly component as a provider.
