//! Configuration loading and expression evaluation.
