//! What providers and installed modules are allowed to do.
