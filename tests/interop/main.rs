//! Tests against `tofu` and `terraform`, which must be on the `PATH`.

mod changes;
mod state;
mod taking_turns;
