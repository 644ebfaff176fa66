//! Validate, plan and apply.
