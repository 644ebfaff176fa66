//! A registry of signed Terraform modules and WebAssembly providers.
