//! Tests against `tofu` and `terraform`, which must be on the `PATH`.

mod certificates;
mod changes;
mod show_json;
mod state;
mod taking_turns;
